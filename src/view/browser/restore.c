#include "view/browser/restore.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum { SPARE_STACK_SIZE = 1 << 16 };

static struct termios modes;
static _Atomic(const char *) undoing;
static struct sigaction usual[NSIG];

void restore_terminal(void)
{
    /* The terminal of a job in the background was put back when the job was stopped. */
    const char *sequence = atomic_exchange(&undoing, NULL);
    const pid_t owner = sequence ? tcgetpgrp(STDOUT_FILENO) : 0;
    if (!sequence || (owner > 0 && owner != getpgrp()))
        return;
    const ssize_t ignored = write(STDOUT_FILENO, sequence, strlen(sequence));
    (void)ignored;
    tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
}

static void on_end(int number)
{
    restore_terminal();
    sigaction(number, &usual[number], NULL);
    raise(number);
}

void restore_hook_signals(void)
{
    static const int ENDINGS[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS, SIGFPE,
                                  SIGUSR1, SIGSEGV, SIGUSR2, SIGALRM, SIGTERM, SIGXCPU, SIGSYS};
    static char spare[SPARE_STACK_SIZE]; /* for the crash in which the stack is full */
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
    for (size_t at = 0; at < COUNT_OF(ENDINGS); at++) {
        const int number = ENDINGS[at];
        if (sigaction(number, NULL, &usual[number]) == 0 && usual[number].sa_handler != SIG_IGN)
            sigaction(number, &(struct sigaction){.sa_handler = on_end, .sa_flags = SA_ONSTACK}, NULL);
    }
}

void restore_save_modes(void)
{
    tcgetattr(STDOUT_FILENO, &modes);
}

void restore_arm(const char *sequence)
{
    undoing = sequence;
}
