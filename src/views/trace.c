#include "views/trace.h"

#include "base/buffer.h"
#include "model/names.h"
#include "model/trace/extent.h"
#include "model/trace/forecast.h"

#include <math.h>

static bool has_trace(const struct run *run)
{
    return run_is_traced(run) || run->events;
}

static const char *reason_for(const struct run *run, const struct trace_extent *extent)
{
    switch (extent->end) {
    case TRACE_AT_LIMIT:
        return ", where it reached its limit";
    case TRACE_DISK_FULL:
        return ", where the disk had no more room";
    case TRACE_DAMAGED:
        return ", where it is damaged";
    default:
        /* A converted trace does not tell whether it was cut or overwritten. */
        return extent->starts_late && extent->bytes && !run->format
                   ? "; earlier events were overwritten"
                   : "";
    }
}

/* Another format's profile is computed from its events, and so covers no more. */
static void add_gaps(struct buffer *text, const struct run *run, const struct trace_extent *extent)
{
    buffer_add(text, "covers %s to %s", as_seconds(time_seconds(extent->whole_from)).text,
               as_seconds(time_seconds(extent->whole_until)).text);
    if (extent->end == TRACE_CUT || run->format) {
        buffer_add(text, "%s.", reason_for(run, extent));
        return;
    }
    double end_s = 0; /* later than `wall_s` by what the launcher took */
    ARRAY_EACH (location, run->locations)
        end_s = fmax(end_s, location->end_s);
    buffer_add(text, " of %s%s. The profile covers the whole run.", as_seconds(end_s).text,
               reason_for(run, extent));
    if (extent->end == TRACE_DISK_FULL)
        buffer_add(text, " Make room, or choose another place with -o.");
    else if (extent->end != TRACE_DAMAGED)
        buffer_add(text, " A whole trace needs a --trace-limit of about %s.",
                   as_bytes(1.25 * trace_forecast(run).node_bytes).text);
}

void say_trace_gaps(const struct run *run, const struct screen *screen)
{
    struct trace_extent extent = trace_extent(run);
    AUTO_BUFFER text = {0};
    if (trace_is_whole(&extent))
        return;
    add_gaps(&text, run, &extent);
    screen_say(screen, STYLE_PLAIN, "", "The trace %s", text.text);
}

static double two_digits(double number)
{
    double unit = pow(10, fmax(floor(log10(number)) - 1, 0));
    return unit * round(number / unit);
}

static void say_forecast(const struct run *run, const struct screen *screen)
{
    struct trace_forecast forecast = trace_forecast(run);
    AUTO_BUFFER text = {0};
    if (!forecast.largest_region || run->format)
        return;
    buffer_add(&text, "A trace (`stave run --trace`) would take about %s for %s events.",
               as_bytes(forecast.bytes).text, as_count(two_digits(forecast.events)).text);
    if (forecast.node_bytes > STORE_DEFAULT_TRACE_LIMIT) {
        AUTO_FREE char *name = name_shortened(run->regions.items[forecast.largest_region].name);
        buffer_add(&text, " That needs a --trace-limit of %s, or fewer events: %s has %s of them.",
                   as_bytes(1.25 * forecast.node_bytes).text, name,
                   as_percent(forecast.largest_share).text);
    }
    screen_say(screen, STYLE_PLAIN, "", "%s", text.text);
}

void say_trace(const struct run *run, bool with_forecast, const struct screen *screen)
{
    if (!has_trace(run)) {
        if (with_forecast)
            say_forecast(run, screen);
        return;
    }
    struct trace_extent extent = trace_extent(run);
    AUTO_BUFFER text = {0};
    buffer_add(&text, "The trace has %s events", as_count((double)run->events).text);
    if (extent.bytes)
        buffer_add(&text, " in %s", as_bytes((double)extent.bytes).text);
    buffer_add(&text, ", and ");
    if (trace_is_whole(&extent))
        buffer_add(&text, "covers the whole run.");
    else
        add_gaps(&text, run, &extent);
    screen_say(screen, STYLE_PLAIN, "", "%s", text.text);
}

void put_trace(json out, const struct run *run)
{
    if (has_trace(run)) {
        struct trace_extent extent = trace_extent(run);
        json_object(out, "trace");
        json_number(out, "bytes", extent.bytes ? (double)extent.bytes : NAN);
        json_bool(out, "whole", trace_is_whole(&extent));
        json_number(out, "from_s", time_seconds(extent.whole_from));
        json_number(out, "until_s", time_seconds(extent.whole_until));
        json_bool(out, "starts_late", extent.starts_late);
        json_string(out, "stopped_by", trace_end_name(extent.end));
        json_end_object(out);
    } else {
        json_string(out, "trace", NULL);
    }
    struct trace_forecast forecast = trace_forecast(run);
    json_object(out, "trace_forecast");
    json_number(out, "events", round(forecast.events));
    json_number(out, "bytes", round(forecast.bytes));
    json_number(out, "node_bytes", round(forecast.node_bytes));
    json_number(out, "otf2_bytes", round(forecast.otf2_bytes));
    json_end_object(out);
}
