#include "cli/measurement.h"

#include "cli/gpu.h"
#include "cli/installation.h"
#include "cli/plugins.h"
#include "cli/program.h"
#include "cli/roster.h"
#include "cli/supervisor.h"
#include "store/environment.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static struct error *read_parameters(struct parameters *parameters, const struct option_list *list)
{
    ARRAY_EACH (text, list->values)
        TRY(error_wrap(parameters_parse(parameters, *text), "--param"));
    if (!isnan(parameter_value(parameters, RANKS_PARAMETER)))
        return error_new("--param: " RANKS_PARAMETER
                         " is the rank count, which Stave notes by itself; choose another name");
    return NULL;
}

static void store_parameters(const struct parameters *parameters, struct store_stream *stream)
{
    for (size_t i = 0; i < parameters->count; i++) {
        AUTO_FREE char *setting =
            format_string("%s=%.15g", parameters->items[i].name, parameters->items[i].value);
        store_append_fact(stream, "parameter", setting);
    }
}

static struct error *choose_sample_rate(const struct run_settings *settings)
{
    enum { FASTEST_HZ = 10000 };
    const char *text = settings->sample ? settings->sample : "100";
    char *end;
    long rate = strtol(text, &end, 10);
    if (strcasecmp(text, "off") != 0 &&
        (end == text || (*end && strcasecmp(end + strspn(end, " "), "hz") != 0) || rate < 0 ||
         rate > FASTEST_HZ))
        return error_new("--sample: '%s' is neither a rate from 1 to %d nor `off`", text,
                         FASTEST_HZ);
    injection_set_number(STORE_ENV_SAMPLE_HZ, rate);
    return NULL;
}

static struct error *choose_budget(const struct run_settings *settings)
{
    const char *text = settings->budget ? settings->budget : "2";
    char *end;
    double percent = strtod(text, &end);
    if (!strcasecmp(text, "off"))
        percent = 0;
    else if (end == text || (*end && strcmp(end + strspn(end, " "), "%") != 0) ||
             !(percent >= 0.001 && percent <= 100))
        return error_new("--budget: '%s' is neither a percentage from 0.001 to 100, such as 2 or "
                         "0.5, nor `off`",
                         text);
    injection_set_number(STORE_ENV_BUDGET, (long)(percent * 1e4 + 0.5));
    return NULL;
}

/* As in 500M, 1.5 GB or 2GiB; each unit is 1024 of the one before. 0 if it is no size. */
static double parse_size(const char *text)
{
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(text, &end);
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        end += 1 + !strncasecmp(end + 1, "iB", 2);
    }
    return !*end || !strcasecmp(end, "B") ? size : 0;
}

static struct error *choose_trace(const struct run_settings *settings)
{
    bool traces = settings->trace || settings->consumers.values.count;
    const char *text = settings->trace_limit;
    double limit = text ? parse_size(text) : STORE_DEFAULT_TRACE_LIMIT;
    if (!(limit >= 0x1p16 && limit <= 0x1p43))
        return error_new("--trace-limit: '%s' is not a size from 64K to 8T, such as 500M or 20G",
                         text);
    if (!traces && (settings->trace_limit || settings->trace_keep >= 0)) {
        struct screen screen = screen_on(stderr);
        screen_say(&screen, STYLE_PLAIN, "stave: ", "%s has no effect without --trace",
                   settings->trace_limit ? "--trace-limit" : "--trace-keep");
    }
    injection_set_number(STORE_ENV_TRACE_LIMIT, traces ? (long)limit : 0);
    injection_set_number(STORE_ENV_TRACE_KEEP, MAX(settings->trace_keep, STORE_KEEP_FIRST));
    injection_set_number(STORE_ENV_TRACE_SPARES_HALF, !settings->trace_limit);
    return NULL;
}

struct error *measurement_prepare(struct measurement *measurement,
                                  const struct run_settings *settings)
{
    *measurement = (struct measurement){settings};
    TRY(read_parameters(&measurement->parameters, &settings->parameters));
    TRY(choose_sample_rate(settings));
    TRY(choose_budget(settings));
    TRY(choose_trace(settings));
    TRY(installed_path(INSTALLED_COPIER, &measurement->copier));
    setenv(STORE_ENV_COPIER, measurement->copier, 1);
    injection_set_number(STORE_ENV_STAGING, settings->staging);
    if (settings->base_filter)
        TRY(filter_file_read(settings->base_filter, &measurement->selection.rules));
    TRY(selection_read(&measurement->selection, settings->filter, &settings->probes));
    TRY(counting_prepare(&measurement->counting, &settings->counters));
    TRY(sources_prepare(&settings->sources));
    TRY(consumers_check(&settings->consumers));
    injection_set_number(STORE_ENV_MEMORY_EXACT, settings->memory_exact);
    gpu_prepare(settings->gpu || settings->cupti, settings->cupti);
    injection_set_number(STORE_ENV_PYTHON, settings->python);
    return injection_find(&measurement->injection,
                          (settings->io ? WITH_IO : 0) |
                              (settings->memory || settings->memory_exact ? WITH_MEMORY : 0));
}

static void discard(struct measurement *measurement, struct launch *launch,
                    const struct run_directory *directory)
{
    char path[PATH_MAX];
    struct text text = text_in(path, sizeof path);
    store_node_path(&text, directory->path,
                    launch->file.header ? launch->file.header->copy.number : 0);
    launch_close(launch);
    if (directory->seat.size == 1)
        selection_discard(&measurement->selection);
    run_directory_discard(directory, path);
}

struct ending {
    struct selection *selection;
    struct store_stream *launch;
    const struct run_directory *directory;
};

static void add_last_facts(void *context)
{
    const struct ending *ending = context;
    if (run_directory_is_first(ending->directory))
        selection_report(ending->selection, ending->launch);
    roster_end(ending->launch, ending->directory);
}

struct error *measurement_run(struct measurement *measurement, char **words,
                              const struct run_directory *directory, int *wait_status)
{
    const struct run_settings *settings = measurement->settings;
    struct selection *selection = &measurement->selection;
    struct launch launch = {0};
    struct error *error =
        selection_prepare(selection, directory->path, settings->program ?: program_subject(words));
    if (!error)
        error = launch_open_staged(&launch, directory, settings->clock, settings->staging,
                                   measurement->copier, words);
    if (!error) {
        launch.program = settings->program;
        store_parameters(&measurement->parameters, &launch.stream);
        roster_begin(&launch.stream, directory);
        counting_begin(&measurement->counting, &launch.stream, run_directory_is_first(directory));
        gpu_begin(&launch.stream);
        injection_apply(&measurement->injection, directory->path, settings->clock);
        error = supervise(words, &launch, wait_status);
    }
    if (error) {
        discard(measurement, &launch, directory);
        return error;
    }
    memory_attempt(add_last_facts, &(struct ending){selection, &launch.stream, directory});
    launch_end(&launch, *wait_status);
    launch_close(&launch);
    return NULL;
}

void measurement_free(struct measurement *measurement)
{
    selection_free(&measurement->selection);
    counting_free(&measurement->counting);
    injection_free(&measurement->injection);
    free(measurement->copier);
}
