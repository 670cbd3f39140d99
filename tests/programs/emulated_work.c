/* A program for the emulator's tests. Its first argument chooses what it does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile unsigned total;
static volatile sig_atomic_t signal_count;
static sigjmp_buf escape;

KEPT void spin(unsigned count)
{
    while (count--)
        total += count;
}

/* Each adds after its call, which is therefore no tail call. */
#define CALLER(name, ...) \
    KEPT void name(void)  \
    {                     \
        __VA_ARGS__;      \
        total++;          \
    }

KEPT void descend(unsigned depth)
{
    if (depth)
        descend(depth - 1);
    else
        spin(100000);
    total++;
}

CALLER(in_thread, spin(100000))
CALLER(in_child, spin(100000))
CALLER(in_handler, spin(2000))
CALLER(after_signals, spin(100000))
CALLER(jump_out, siglongjmp(escape, 1))
CALLER(tick, (void)0)

static void *run_thread(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    in_thread();
    return unused;
}

KEPT void on_alarm(int number)
{
    in_handler();
    signal_count += number == SIGALRM;
}

KEPT void on_fault(int number)
{
    total += number;
    jump_out();
    total++;
}

/* Signals come between any two blocks, and none may cost or add a call of tick(). */
KEPT void tick_through_signals(void)
{
    void (*volatile call)(void) = tick;
    unsigned ticks = 0;
    signal(SIGALRM, on_alarm);
    for (int seen = 0; seen < 20; seen++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
        for (; signal_count == seen; ticks++)
            call();
    }
    printf("%u\n", ticks);
}

static void use_library(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(library, name))();
    dlclose(library);
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    if (strcmp(mode, "family") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, run_thread, NULL);
        pthread_join(thread, NULL);
        if (fork() == 0) {
            in_child();
            execv(arguments[2], arguments + 2);
            _exit(99);
        }
        int status;
        wait(&status);
        return WEXITSTATUS(status);
    }
    if (strcmp(mode, "signals") == 0) {
        tick_through_signals();
        signal(SIGSEGV, on_fault);
        if (!sigsetjmp(escape, 1))
            *(volatile int *)NULL = 0; // NOLINT(clang-analyzer-core.NullDereference)
        after_signals();
    } else if (strcmp(mode, "libraries") == 0) {
        use_library(arguments[2], "first_work");
        use_library(arguments[3], "second_work");
    } else if (strcmp(mode, "die") == 0) {
        spin(100000);
        kill(getpid(), atoi(arguments[2]));
    } else if (strcmp(mode, "echo") == 0) {
        char line[80];
        printf("%s %s %d\n", arguments[0], arguments[2], dup(0));
        fflush(stdout);
        while (fgets(line, sizeof line, stdin)) {
            spin(200000);
            fputs(line, stdout);
        }
        return 7;
    } else {
        descend(20);
    }
    return 0;
}
