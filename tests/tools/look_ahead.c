/*
 * look_ahead check|measure DEPTH FILTER STOPS COMMAND...
 *
 * Stops a single-threaded command up to STOPS times, looks ahead, and prints how the stacks ended. `check`
 * then single-steps through each stack and counts those that differ. `measure` times the runs.
 */
#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/memory.h"
#include "base/sort.h"
#include "branch/filter.h"
#include "record/lookahead/interpreter/interpreter.h"

static const char *const end_names[LOOKAHEAD_END_COUNT] = {
    [LOOKAHEAD_FULL] = "full depth",
    [LOOKAHEAD_BUDGET] = "work limit",
    [LOOKAHEAD_SYSTEM_CALL] = "system call",
    [LOOKAHEAD_UNKNOWABLE] = "unknowable result",
    [LOOKAHEAD_UNREADABLE] = "unreadable memory",
    [LOOKAHEAD_FAULT] = "fault",
    [LOOKAHEAD_UNSUPPORTED] = "unsupported instruction",
};

struct target {
    struct stopped_thread thread;
    struct user_regs_struct registers;
    struct process_memory process;
    struct memory_source counted;
    pid_t pid;
    uint64_t reads;
    uint64_t ranges;
};

static bool read_xsave(struct stopped_thread *thread, uint8_t *area, size_t size)
{
    struct iovec range = {.iov_len = size};
    range.iov_base = area;
    return ptrace(PTRACE_GETREGSET, CONTAINER_OF(thread, struct target, thread)->pid, NT_X86_XSTATE,
                  &range) == 0;
}

static size_t read_counted(struct memory_source *source, const struct iovec *to, const struct iovec *from,
                           size_t count)
{
    struct target *target = CONTAINER_OF(source, struct target, counted);
    target->reads++;
    target->ranges += count;
    return target->process.source.read(&target->process.source, to, from, count);
}

static uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Returns false once the command has ended. */
static bool wait_for_stop(struct target *target, int signal)
{
    for (int status; waitpid(target->pid, &status, 0) == target->pid && WIFSTOPPED(status);) {
        if (WSTOPSIG(status) == signal)
            return ptrace(PTRACE_GETREGS, target->pid, NULL, &target->registers) == 0;
        ptrace(PTRACE_CONT, target->pid, NULL, (long)(WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status)));
    }
    return false;
}

static struct instruction instruction_at(struct target *target, uint64_t address)
{
    uint8_t code[LONGEST_INSTRUCTION];
    const struct iovec to = {code, sizeof code};
    const struct iovec from = {(void *)address, sizeof code};
    const size_t size = target->process.source.read(&target->process.source, &to, &from, 1);
    struct instruction instruction;
    instruction_decode(&(struct decoder){.set = arch_x86_64.instruction_set}, (struct bytes){code, size},
                       address, &instruction);
    return instruction;
}

/* A rep instruction would take a step for each element, so it runs on to a breakpoint. */
static bool step(struct target *target, const struct instruction *instruction)
{
    const uint64_t from = target->registers.rip;
    ptrace(PTRACE_SINGLESTEP, target->pid, NULL, NULL);
    if (!wait_for_stop(target, SIGTRAP))
        return false;
    if (instruction->kind != INSTRUCTION_PLAIN || target->registers.rip != from)
        return true;
    const uint64_t next = from + instruction->length;
    const long code = ptrace(PTRACE_PEEKTEXT, target->pid, next, NULL);
    ptrace(PTRACE_POKETEXT, target->pid, next, 0xccL);
    ptrace(PTRACE_CONT, target->pid, NULL, NULL);
    if (!wait_for_stop(target, SIGTRAP))
        return false;
    target->registers.rip--;
    ptrace(PTRACE_POKETEXT, target->pid, next, code);
    return ptrace(PTRACE_SETREGS, target->pid, NULL, &target->registers) == 0;
}

/* Steps through as many instructions as the run did. The same branches must come, and it must end there. */
static bool runs_as_predicted(struct target *target, const struct lookahead *stack, uint64_t filter)
{
    size_t left = stack->count;
    for (uint64_t done = 0; done < stack->instructions; done++) {
        const uint64_t from = target->registers.rip;
        const struct instruction instruction = instruction_at(target, from);
        if (!step(target, &instruction))
            return false;
        const struct branch seen = {from, target->registers.rip, .type = branch_type_of(&instruction),
                                    .privilege = PRIVILEGE_USER};
        const struct branch *next = left ? &stack->branches[left - 1] : NULL;
        const bool predicted = next && next->from == from && next->to == seen.to && next->type == seen.type;
        const bool fell_through = instruction.conditional && seen.to == from + instruction.length;
        if (instruction.kind == INSTRUCTION_PLAIN ||
            (fell_through && !(predicted && instruction.target == seen.to)) ||
            !branch_filter_keeps(filter, branch_classes_of_instruction(&instruction), &seen))
            continue;
        if (!predicted)
            return false;
        left--;
    }
    return !left && target->registers.rip == stack->end_address;
}

static bool is_less(const uint64_t *a, const uint64_t *b)
{
    return *a < *b;
}

DEFINE_SORT(sort_times, uint64_t, is_less);

struct tally {
    size_t stacks;
    size_t wrong;
    size_t ends[LOOKAHEAD_END_COUNT];
    uint64_t instructions;
    uint64_t *times;
};

static void print_tally(struct tally *tally, const struct target *target)
{
    printf("stacks: %zu\nwrong: %zu\n", tally->stacks, tally->wrong);
    for (enum lookahead_end end = 0; end < LOOKAHEAD_END_COUNT; end++)
        printf("%s: %zu\n", end_names[end], tally->ends[end]);
    uint64_t total = 0;
    for (size_t at = 0; at < tally->stacks; at++)
        total += tally->times[at];
    sort_times(tally->times, tally->stacks);
    const size_t stacks = MAX(tally->stacks, 1);
    printf("instructions: %" PRIu64 "\nreads: %" PRIu64 "\nranges: %" PRIu64 "\nmedian ns: %" PRIu64
           "\nmean ns: %" PRIu64 "\n",
           tally->instructions / stacks, target->reads / stacks, target->ranges / stacks,
           tally->times[stacks / 2], total / stacks);
}

static pid_t start(char **command)
{
    const pid_t pid = fork();
    if (!pid) {
        freopen("/dev/null", "w", stdout);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(command[0], command);
        _exit(127);
    }
    return pid;
}

/* Lets the command run on, and stops it outside the kernel, as a user-only timer would. */
static bool stop_again(struct target *target)
{
    do {
        ptrace(PTRACE_CONT, target->pid, NULL, NULL);
        usleep(500);
        kill(target->pid, SIGSTOP);
        if (!wait_for_stop(target, SIGSTOP))
            return false;
    } while ((int64_t)target->registers.orig_rax >= 0);
    return true;
}

int main(int count, char **words)
{
    uint64_t filter;
    struct error error;
    if (count < 6 || !branch_filter_parse(words[3], &filter, &error))
        return 2;
    const bool checks = strcmp(words[1], "check") == 0;
    const size_t depth = strtoul(words[2], NULL, 10);
    const size_t stops = strtoul(words[4], NULL, 10);

    struct target target = {.pid = start(words + 5), .counted = {read_counted}};
    target.process = process_memory_of(target.pid);
    target.thread = (struct stopped_thread){&target.registers, &target.counted, read_xsave};
    if (!wait_for_stop(&target, SIGTRAP))
        return 1;
    ptrace(PTRACE_SETOPTIONS, target.pid, NULL, (long)PTRACE_O_EXITKILL);

    struct interpreter *interpreter = interpreter_create();
    struct lookahead_cache *cache = lookahead_cache_create();
    struct tally tally = {.times = NEW_ARRAY(uint64_t, stops + 1)};
    while (tally.stacks < stops && stop_again(&target)) {
        const uint64_t start_address = target.registers.rip;
        const uint64_t before = nanoseconds();
        const struct lookahead stack = interpreter_run(interpreter, cache, &target.thread, filter, depth);
        tally.times[tally.stacks++] = nanoseconds() - before;
        tally.ends[stack.end]++;
        tally.instructions += stack.instructions;
        if (stack.end != LOOKAHEAD_FULL && stack.end != LOOKAHEAD_SYSTEM_CALL)
            fprintf(
                stderr, "%s at %" PRIx64 ", before %016" PRIx64 "\n", end_names[stack.end], stack.end_address,
                __builtin_bswap64((uint64_t)ptrace(PTRACE_PEEKTEXT, target.pid, stack.end_address, NULL)));
        if (checks && !runs_as_predicted(&target, &stack, filter)) {
            fprintf(stderr, "from %" PRIx64 ", wrong at %llx\n", start_address, target.registers.rip);
            tally.wrong++;
        }
    }
    print_tally(&tally, &target);
    free(tally.times);
    lookahead_cache_destroy(cache);
    interpreter_destroy(interpreter);
    return 0;
}
