/* What recording under QEMU needs to know about a kind of program. */
#pragma once

#include "base/cursor.h"

enum { NO_SYSTEM_CALL = -1 };

/* The numbers of those that the plugin watches. */
struct system_calls {
    int execve;
    int execveat;
    int mmap;
    int mmap2;
    int prctl;
    int rt_sigaction;
    int rt_sigreturn;
    int sigreturn;
};

struct qemu_target {
    const char *name;    /* what follows "qemu-" */
    const char *machine; /* as `uname -m` prints it */
    enum byte_order order;
    const char *triplet; /* Debian's cross libraries are in /usr/TRIPLET */
    const char *debian;  /* Debian's name for the architecture */
    const struct system_calls *calls;
    const char *native_on;  /* another machine that runs it unaided, or NULL */
    const char *lib32_name; /* for the 32-bit libraries of a 64-bit tree: what follows "libc6-" */
    bool calls_descriptors; /* a pointer to a function points to the address of its code */
};
