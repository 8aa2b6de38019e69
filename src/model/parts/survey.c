/* The scan of a part's files, and what the first process keeps of it. */
#include "model/parts/parts.h"

struct error *survey_perform(struct stored_run *part, struct parcel *out)
{
    TRY(stored_scan_files(part, true, SCAN_RECORDS));
    wire_put_size(out, part->launch_facts.count);
    ARRAY_EACH (fact, part->launch_facts) {
        wire_put_text(out, fact->name);
        wire_put_text(out, fact->value);
    }
    for (const struct stored_file *file = part->files; file < part->files + part->file_count;
         file++) {
        WIRE_PUT(out, *file);
        wire_put_text(out, file->reader.path);
        wire_put_text(out, file->reader.damage ? file->reader.damage->message : NULL);
    }
    wire_put_size(out, part->launches.count);
    ARRAY_EACH (launch, part->launches) {
        WIRE_PUT(out, *launch);
        wire_put_size(out, (size_t)(launch->file - part->files));
    }
    wire_put_size(out, part->processes.count);
    ARRAY_EACH (process, part->processes) {
        WIRE_PUT(out, *process);
        wire_put_size(out, (size_t)(process->file - part->files));
        wire_put_text(out, process->program);
        if (process->has_python && !process->is_helper)
            stored_note_python(part, process);
    }
    python_names_pack(part->python_names, out);
    return NULL;
}

static void take_file(struct stored_file *file, struct wire *in)
{
    const char *name = file->name;
    *file = WIRE_TAKE(in, struct stored_file);
    file->name = name;
    file->reader = (struct store_reader){format_string("%s", wire_take_text(in)),
                                         .header = file->reader.header};
    const char *damage = wire_take_text(in);
    file->reader.damage = damage ? error_new("%s", damage) : NULL;
}

static void take(struct stored_run *stored, const struct task *task, struct wire *in)
{
    struct stored_file *files = stored->files + task->first_file;
    for (size_t count = wire_take_size(in); count--;) {
        const char *name = wire_take_text(in);
        stored_add_launch_fact(stored, name, wire_take_text(in));
    }
    for (size_t i = 0; i < task->file_count; i++)
        take_file(&files[i], in);
    for (size_t count = wire_take_size(in); count--;) {
        struct stored_launch launch = WIRE_TAKE(in, struct stored_launch);
        launch.file = files + wire_take_size(in);
        launch.cursor = (struct store_cursor){.stream = launch.cursor.stream};
        ARRAY_PUSH(stored->launches, launch);
    }
    for (size_t count = wire_take_size(in); count--;) {
        struct stored_process *process = ARRAY_ADD(stored->processes);
        *process = WIRE_TAKE(in, struct stored_process);
        process->file = files + wire_take_size(in);
        process->program = stored_program(stored, wire_take_text(in));
        process->cursor = (struct store_cursor){.stream = process->cursor.stream};
        process->checking = (struct stored_checking){0};
        memset(&process->locations, 0, sizeof process->locations);
    }
    python_names_merge(&stored->python_names, in);
}

struct error *parts_survey(struct stored_run *stored, const struct transport *helpers)
{
    return parts_work(stored, helpers, &(struct task_list){TASK_SURVEY, NULL, take});
}
