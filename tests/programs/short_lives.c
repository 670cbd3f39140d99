/* For each number on its input, runs that many copies of itself, each from a new file in the current folder.
 * Each copy faults in its own code and in JIT code, which it describes in a map or in a jitdump by turns. The
 * files stay until the next number. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, SLOT = 64, NAMES = 1000, FAULTS = 50, MOST_COPIES = 1000, LONGEST_PATH = 64 };

static void store(char *page)
{
    *page = 1;
}

static void write_map(const char *code)
{
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    for (int at = 0; at < NAMES; at++)
        fprintf(map, "%p %x mapped\n", (const void *)(code + at * SLOT), SLOT);
    fclose(map);
}

static void write_dump(const char *code)
{
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+");
    const uint32_t pid = (uint32_t)getpid();
    fwrite((const uint32_t[10]){0x4a695444, 1, 40, 0, 0, pid}, 40, 1, dump);
    for (uint64_t at = 0; at < NAMES; at++) {
        const uint64_t address = (uintptr_t)code + at * SLOT;
        fwrite((const uint32_t[6]){0, 64 + SLOT, 0, 0, pid, pid}, 24, 1, dump);
        fwrite((const uint64_t[]){address, address, SLOT, at}, 32, 1, dump);
        fwrite("dumped", sizeof "dumped", 1, dump);
        fwrite(code, SLOT, 1, dump);
        fputc(0, dump);
    }
    fflush(dump);
    if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        abort();
}

static int live(int number)
{
    char *code =
        mmap(NULL, NAMES * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *pages = mmap(NULL, 2 * FAULTS * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, (const void *)store, SLOT);
    __builtin___clear_cache(code, code + SLOT);
    (number % 2 ? write_map : write_dump)(code);
    for (int at = 0; at < FAULTS; at++) {
        store(pages + at * PAGE);
        ((void (*)(char *))code)(pages + (FAULTS + at) * PAGE);
    }
    return 0;
}

static pid_t run_copy(int number)
{
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "./copy-%d", number);
    const int from = open("/proc/self/exe", O_RDONLY);
    const int to = open(path, O_WRONLY | O_CREAT, 0700);
    sendfile(to, from, NULL, 1 << 30);
    close(from);
    close(to);
    const pid_t pid = fork();
    if (!pid)
        _exit(execl(path, path, path + strlen("./copy-"), NULL));
    waitpid(pid, NULL, 0);
    return pid;
}

static void remove_file(const char *format, int number)
{
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, format, number);
    unlink(path);
}

int main(int argument_count, char **arguments)
{
    if (argument_count > 1)
        return live(atoi(arguments[1]));
    pid_t pids[MOST_COPIES];
    for (int first = 0, count = 0;;) {
        int next;
        const int has_next = scanf("%d", &next) == 1;
        for (int at = 0; at < count; at++) {
            remove_file("copy-%d", first + at);
            remove_file((first + at) % 2 ? "/tmp/perf-%d.map" : "jit-%d.dump", pids[at]);
        }
        if (!has_next)
            return 0;
        first += count;
        count = next;
        for (int at = 0; at < count; at++)
            pids[at] = run_copy(first + at);
        puts("done");
        fflush(stdout);
    }
}
