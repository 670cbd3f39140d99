#include "record/emulator/plugin/exec.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "record/emulator/launch.h"
#include "record/emulator/plugin/guest.h"

static bool read_words(uint64_t address, struct string_list *words)
{
    for (uint64_t pointer; address; address += guest.arch->word_size) {
        if (!guest_read_word(address, &pointer))
            return false;
        if (!pointer)
            break;
        ARRAY_PUSH(words, guest_read_string(pointer));
        if (!ARRAY_LAST(words))
            return false;
    }
    ARRAY_PUSH(words, NULL);
    return true;
}

/* A name in /proc or /dev/fd would mean another file to the next emulator. */
static char *read_path(int folder, uint64_t address)
{
    AUTO_FREE char *given = guest_read_string(address);
    if (!given)
        return NULL;
    AUTO_FREE char *path = folder == AT_FDCWD || *given == '/'
                               ? string_copy(given)
                               : string_format("/proc/self/fd/%d%s%s", folder, *given ? "/" : "", given);
    if (access(path, X_OK) != 0)
        return NULL;
    if (strcmp(path, "/proc/self/exe") == 0)
        return string_copy(guest.path);
    const bool is_transient = starts_with(path, "/proc/") || starts_with(path, "/dev/fd/");
    return is_transient ? realpath(path, NULL) : string_copy(path);
}

static void report(const char *message)
{
    guest_report((struct message){.kind = MESSAGE_NOTICE}, message);
}

static bool make_command(const struct launch *launch, struct string_list *command)
{
    struct notices *notices = notices_create();
    struct error error;
    const bool succeeded = launch_command(launch, command, notices, &error);
    if (!succeeded)
        report(error.message);
    for (const char *message; (message = notices_take(notices));)
        report(message);
    notices_destroy(notices);
    return succeeded;
}

void exec_in_emulator(int folder, uint64_t path, uint64_t arguments, uint64_t environment)
{
    AUTO_FREE char *file = read_path(folder, path);
    if (!file)
        return;
    AUTO_EXECUTABLE struct executable program;
    if (!executable_read(&program, file, &(struct error){0}) ||
        (target_is_native(program.target) && !guest.settings.emulates_native)) {
        AUTO_FREE char *message =
            string_format("%s ran outside the emulator, and is not in the recording", file);
        report(message);
        return;
    }
    AUTO_STRING_LIST struct string_list words = {0};
    AUTO_STRING_LIST struct string_list variables = {0};
    AUTO_STRING_LIST struct string_list command = {0};
    if (!read_words(arguments, &words) || !read_words(environment, &variables))
        return;
    const char *channel = channel_is_listening(guest.channel) ? guest.channel_path : NULL;
    if (make_command(&(struct launch){file, &program, words.items, &guest.settings, channel}, &command))
        execve(command.items[0], command.items, variables.items);
}
