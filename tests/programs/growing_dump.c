/* Adds to its jitdump for ever. Each step puts a new function at one of a few addresses, and faults once in
 * it, and once in a function that was there from the start. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, SLOT = 64, SLOTS = 16, NAME_SIZE = 16 };

static FILE *dump;

static void store(char *page)
{
    *page = 1;
}

static void describe(const char *code, uint64_t number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    char name[NAME_SIZE] = {0};
    snprintf(name, sizeof name, "step_%u", (unsigned)number);
    fwrite((const uint32_t[]){0, 56 + NAME_SIZE + SLOT}, 8, 1, dump);
    fwrite((const uint64_t[]){time, 0, (uintptr_t)code, (uintptr_t)code, SLOT, number}, 48, 1, dump);
    fwrite(name, NAME_SIZE, 1, dump);
    fwrite(code, SLOT, 1, dump);
    fflush(dump);
}

static void fault_in(const char *code, char *page)
{
    madvise(page, PAGE, MADV_DONTNEED);
    ((void (*)(char *))code)(page);
}

int main(void)
{
    char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int at = 0; at <= SLOTS; at++)
        memcpy(code + at * SLOT, (const void *)store, SLOT);
    __builtin___clear_cache(code, code + PAGE);

    char path[sizeof "jit-2147483647.dump"];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    fwrite((const uint32_t[10]){0x4a695444, 1, 40, 0, 0, (uint32_t)getpid()}, 40, 1, dump);
    describe(code, 0);
    if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        abort();
    puts("ready");
    fflush(stdout);

    for (uint64_t step = 1;; step++) {
        char *slot = code + (1 + step % SLOTS) * SLOT;
        describe(slot, step);
        fault_in(slot, page);
        fault_in(code, page);
        usleep(2000);
    }
}
