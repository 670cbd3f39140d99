/* What QEMU calls. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "library/lazy.h"
#include "record/emulator/plugin/exec.h"
#include "record/emulator/plugin/flow.h"
#include "record/emulator/plugin/guest.h"
#include "record/emulator/plugin/maps.h"
#include "record/emulator/plugin/thread.h"
#include "record/emulator/plugin/versions.h"

enum { WILL_RESTART = -512, LAST_SPECIAL_HANDLER = 1 /* SIG_IGN */ };

static void on_translation(struct qemu_plugin_tb *translation)
{
    if (!thread.ring) /* an exec must be reported before its maps */
        thread_start();
    blocks_translate(translation, flow_callback_for);
}

/* QEMU extends the sign of a 32-bit guest's arguments. */
static uint64_t as_address(uint64_t argument)
{
    return guest.arch->word_size == sizeof(uint32_t) ? (uint32_t)argument : argument;
}

/* The handler comes first in the struct sigaction of every target. */
static void note_action(uint64_t action)
{
    uint64_t handler;
    if (!action || !guest_read_word(action, &handler) || handler <= LAST_SPECIAL_HANDLER)
        return;
    blocks_note_handler(guest.arch->thumb_bit ? handler & ~(uint64_t)1 : handler);
    if (guest.target->calls_descriptors && guest_read_word(handler, &handler))
        blocks_note_handler(handler);
}

static void note_name(uint64_t address)
{
    AUTO_FREE char *name = guest_read_string(address);
    if (name)
        thread_report_name(name);
}

static void on_system_call(int64_t number, uint64_t first, uint64_t second, uint64_t third, uint64_t fourth)
{
    const struct system_calls *calls = guest.target->calls;
    if (number == calls->rt_sigaction)
        note_action(as_address(second));
    else if (number == calls->prctl && first == PR_SET_NAME)
        note_name(as_address(second));
    else if (number == calls->execve)
        exec_in_emulator(AT_FDCWD, as_address(first), as_address(second), as_address(third));
    else if (number == calls->execveat)
        exec_in_emulator((int)first, as_address(second), as_address(third), as_address(fourth));
}

static void on_system_call_return(int64_t number, int64_t result)
{
    const struct system_calls *calls = guest.target->calls;
    if (number == NO_SYSTEM_CALL || result == WILL_RESTART)
        return;
    if (number == calls->mmap || number == calls->mmap2)
        maps_doubt();
    else if (number == calls->rt_sigreturn || number == calls->sigreturn)
        flow_resume();
}

static void on_fork(void)
{
    thread_after_fork();
    maps_report_again();
}

static const char *setting(const char *name, int count, char *const *arguments)
{
    const size_t length = strlen(name);
    for (int at = 0; at < count; at++)
        if (strncmp(arguments[at], name, length) == 0 && arguments[at][length] == '=')
            return arguments[at] + length + 1;
    return "";
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int count, char **arguments)
{
    (void)info;
    guest.target = target_named(setting("target", count, arguments));
    struct error ignored; /* later, the program may have used up the descriptors */
    if (!guest.target || !library_load(LIBELF, &ignored) || !library_load(LIBZYDIS, &ignored))
        return -1;
    guest.channel_path = string_copy(setting("channel", count, arguments));
    guest.channel = channel_open(guest.channel_path);
    if (!guest.channel) /* the program runs on unrecorded */
        return 0;
    const char *path = setting("program", count, arguments);
    guest.path = realpath(path, NULL);
    if (!guest.path)
        return -1;
    guest.name = string_copy(basename(path));
    guest.arch = target_arch(guest.target);
    guest.settings = *channel_settings(guest.channel);
    guest.pid = getpid();
    pthread_atfork(NULL, NULL, on_fork);
    versions_subscribe(id, (struct plugin_events){on_translation, on_system_call, on_system_call_return,
                                                  thread_report_exit});
    return 0;
}
