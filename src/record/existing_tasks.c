/* Tasks come and go while /proc is read, so a file that cannot be read is no failure. */
#include <sys/mman.h>

#include "base/file.h"
#include "perfdata/encode.h"
#include "record/existing.h"
#include "record/map_line.h"
#include "record/system.h"

struct survey {
    struct encoder encoder;
    struct text contents;
    struct sink *sink;
    struct error *error;
};

/* The result is valid until the next call, and empty on failure. */
static char *read_task_file(struct survey *survey, int32_t process, int32_t thread, const char *name)
{
    AUTO_FREE char *path = string_format("/proc/%d/task/%d/%s", process, thread, name);
    struct error ignored;
    survey->contents.count = 0;
    file_read(path, &survey->contents, &ignored);
    text_terminate(&survey->contents);
    return survey->contents.items;
}

static bool describe_thread(struct survey *survey, int32_t process, int32_t thread)
{
    int32_t parent = process;
    if (thread == process)
        parent = (int32_t)system_labelled_number(read_task_file(survey, process, thread, "status"), "PPid");
    char *name = read_task_file(survey, process, thread, "comm");
    if (!*name)
        return true;
    name[strlen(name) - 1] = '\0';
    const struct task_record task = {
        .pid = process, .parent_pid = parent, .tid = thread, .parent_tid = parent};
    const struct comm_record comm = {.pid = process, .tid = thread, .name = name};
    return sink_take(survey->sink, encode_existing_task(&survey->encoder, &task), survey->error) &&
           sink_take(survey->sink, encode_comm(&survey->encoder, &comm), survey->error);
}

static bool describe_maps(struct survey *survey, int32_t process, const struct number_list *threads)
{
    char *rest = NULL;
    ARRAY_FOR_EACH (thread, threads) /* a main thread that has ended before the others has no maps */
        if (*(rest = read_task_file(survey, process, *thread, "maps")))
            break;
    const uint32_t wanted = survey->encoder.event->attr.mmap_data ? PROT_EXEC | PROT_READ : PROT_EXEC;
    while (rest) {
        struct mmap_record map = {.pid = process, .tid = process, .mode = MODE_USER};
        if (map_line_parse(strsep(&rest, "\n"), &map) && (map.protection & wanted) &&
            !sink_take(survey->sink, encode_mmap(&survey->encoder, &map), survey->error))
            return false;
    }
    return true;
}

static bool describe_process(struct survey *survey, int32_t process)
{
    AUTO_FREE char *path = string_format("/proc/%d/task", process);
    AUTO_NUMBER_LIST struct number_list threads = {0};
    number_list_read_folder(&threads, path);
    if (!describe_thread(survey, process, process) || !describe_maps(survey, process, &threads))
        return false;
    ARRAY_FOR_EACH (thread, &threads)
        if (*thread != process && !describe_thread(survey, process, *thread))
            return false;
    return true;
}

static void add_processes_of(struct survey *survey, const struct number_list *tasks,
                             struct number_list *processes)
{
    ARRAY_FOR_EACH (task, tasks) {
        const int64_t process =
            system_labelled_number(read_task_file(survey, *task, *task, "status"), "Tgid");
        if (process > 0)
            number_list_add(processes, (int32_t)process);
    }
}

bool existing_tasks(const struct event *event, const struct record_options *options, struct sink *sink,
                    struct error *error)
{
    struct survey survey = {.encoder = {.event = event}, .sink = sink, .error = error};
    AUTO_NUMBER_LIST struct number_list processes = {0};
    add_processes_of(&survey, &options->processes, &processes);
    add_processes_of(&survey, &options->threads, &processes);
    if (options_cover_system(options))
        number_list_read_folder(&processes, "/proc");
    bool succeeded = true;
    for (size_t at = 0; succeeded && at < processes.count; at++)
        succeeded = describe_process(&survey, processes.items[at]);
    encoder_deinit(&survey.encoder);
    text_deinit(&survey.contents);
    return succeeded;
}
