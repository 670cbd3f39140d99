/*
 * Single instructions against the CPU: a traced child steps through each with the same random state, and its
 * registers, flags, vector state and memory must come out the same. X86_ROUNDS sets a longer run.
 */
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/lookahead/interpreter/native.h"
#include "record/lookahead/interpreter/x86_machine.h"
#include "unit.h"
#include "x86_memory.h"
#include "x86_random.h"

/* Low enough for 32-bit addresses, and below ASan's shadow. Code lies in the middle of the data. */
enum { ARENA = 0x30000000, ARENA_SIZE = 8192, MIDDLE = ARENA + ARENA_SIZE / 2, CODE = MIDDLE + 2048 };

enum { DIRECTION_FLAG = 1 << 10, WHOLE_XSAVE = 16384, STATES_PER_INSTRUCTION = 3 };

static struct {
    pid_t child;
    uint8_t *arena; /* shared with the child */
    struct user_regs_struct registers;
    uint8_t xsave[WHOLE_XSAVE];
    size_t xsave_size;
    struct x86_machine machine;
    struct x86_vectors real_vectors;
    bool compared[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    size_t failures;
} bench;

static size_t read_arena(struct memory_source *source, const struct iovec *to, const struct iovec *from,
                         size_t count)
{
    (void)source;
    return read_mock_memory((struct bytes){(const uint8_t *)ARENA, ARENA_SIZE}, ARENA, to, from, count);
}

static bool read_xsave(struct stopped_thread *thread, uint8_t *area, size_t size)
{
    (void)thread;
    struct iovec range = {.iov_len = size};
    range.iov_base = area;
    return ptrace(PTRACE_GETREGSET, bench.child, NT_X86_XSTATE, &range) == 0;
}

static struct memory_source arena_source = {read_arena};
static struct stopped_thread thread = {&bench.registers, &arena_source, read_xsave};

static int start_child(void **state)
{
    (void)state;
    bench.arena = mmap((void *)ARENA, ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    assert_ptr_equal(bench.arena, ARENA);
    bench.child = fork();
    if (!bench.child) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        raise(SIGSTOP);
        _exit(1);
    }
    waitpid(bench.child, NULL, 0);
    ptrace(PTRACE_SETOPTIONS, bench.child, NULL, (long)PTRACE_O_EXITKILL);
    assert_int_equal(ptrace(PTRACE_GETREGS, bench.child, NULL, &bench.registers), 0);
    struct iovec range = {bench.xsave, sizeof bench.xsave};
    assert_int_equal(ptrace(PTRACE_GETREGSET, bench.child, NT_X86_XSTATE, &range), 0);
    bench.xsave_size = range.iov_len;
    bench.machine.memory = memory_view_create();
    bench.machine.vectors = (struct x86_vectors){.thread = &thread, .layout = xsave_layout_of_host()};
    bench.real_vectors = bench.machine.vectors;
    random_fill(bench.arena, ARENA_SIZE);
    return 0;
}

static int end_child(void **state)
{
    (void)state;
    kill(bench.child, SIGKILL);
    waitpid(bench.child, NULL, 0);
    free(bench.machine.memory);
    return 0;
}

static unsigned long long *general_register(struct user_regs_struct *all, int number)
{
    unsigned long long *const in_order[] = {&all->rax, &all->rcx, &all->rdx, &all->rbx, &all->rsp, &all->rbp,
                                            &all->rsi, &all->rdi, &all->r8,  &all->r9,  &all->r10, &all->r11,
                                            &all->r12, &all->r13, &all->r14, &all->r15};
    return in_order[number];
}

/* Points each memory operand into the arena, where the operand's form allows that. */
static void choose_registers(const struct zydis_instruction *instruction)
{
    struct user_regs_struct *registers = &bench.registers;
    for (int number = 0; number < 16; number++)
        *general_register(registers, number) = random_value();
    registers->rip = CODE;
    registers->orig_rax = UINT64_MAX;
    registers->eflags = 0x202 | (random_word() & X86_STATUS_FLAGS) | (random_below(4) ? 0 : DIRECTION_FLAG);
    registers->fs_base = 64;
    registers->gs_base = 128;
    for (size_t at = 0; at < instruction->decoded.operand_count; at++) {
        const ZydisDecodedOperand *operand = &instruction->operands[at];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        const int base = general_register_number(operand->mem.base);
        const int index = general_register_number(operand->mem.index);
        if (index >= 0)
            *general_register(registers, index) = (uint64_t)random_below(3) * 64;
        if (base >= 0)
            *general_register(registers, base) =
                MIDDLE - (uint64_t)operand->mem.disp.value -
                (random_below(3) ? 64U * random_below(8) : random_below(200));
    }
}

/* Small numbers serve as the indices of gathers, and as plain integers and floats. */
static void fill_vectors(uint8_t *bytes, size_t size, uint8_t style)
{
    random_fill(bytes, size);
    for (size_t at = 0; style && at < size; at += 8) {
        const double real = (random_below(200) - 100) / 8.0;
        const uint64_t integer = style == 1 ? random_below(64) : random_word() & 0x0000001f0000001f;
        memcpy(bytes + at, style == 3 ? (const void *)&real : &integer, 8);
    }
}

static void choose_vectors(void)
{
    const struct xsave_layout *layout = &bench.machine.vectors.layout;
    const uint8_t style = random_below(2) ? 0 : random_below(4);
    struct x87_image x87;
    memcpy(&x87, bench.xsave, sizeof x87);
    x87.control = 0x7f | (random_word() & 0xf00);
    x87.control &= random_below(8) ? 0xffff : ~random_below(16);
    x87.status = random_word() & (0x7f00 | (x87.control & FLOAT_EXCEPTIONS));
    x87.tags = random_below(2) ? 0xff : random_below(256);
    x87.mxcsr = (random_word() & MXCSR_BITS) | (random_below(8) ? MXCSR_DEFAULT : 0);
    for (size_t at = 0; at < COUNT_OF(x87.stack); at++) {
        const long double real = (long double)(int64_t)random_value() / (1 + random_below(9));
        memcpy(x87.stack[at], &real, 10);
    }
    fill_vectors(&x87.xmm[0][0], sizeof x87.xmm, style);
    memcpy(bench.xsave, &x87, sizeof x87);
    bench.xsave[sizeof x87] = 3 | (layout->upper_ymm ? 4 : 0) | (layout->masks ? 0xe0 : 0);
    if (layout->upper_ymm)
        fill_vectors(bench.xsave + layout->upper_ymm, 256, style);
    if (layout->masks) {
        random_fill(bench.xsave + layout->masks, 64);
        fill_vectors(bench.xsave + layout->upper_zmm, 512, style);
        fill_vectors(bench.xsave + layout->high_zmm, 1024, style);
    }
    assert_int_equal(
        ptrace(PTRACE_SETREGSET, bench.child, NT_X86_XSTATE, &(struct iovec){bench.xsave, bench.xsave_size}),
        0);
}

/* Returns the signal that ended the step. A rep instruction takes a step for each element. */
static int step_child(struct user_regs_struct *after, bool repeats)
{
    int status;
    assert_int_equal(ptrace(PTRACE_SETREGS, bench.child, NULL, &bench.registers), 0);
    do {
        ptrace(PTRACE_SINGLESTEP, bench.child, NULL, NULL);
        waitpid(bench.child, &status, 0);
        assert_int_equal(ptrace(PTRACE_GETREGS, bench.child, NULL, after), 0);
    } while (repeats && after->rip == CODE && WSTOPSIG(status) == SIGTRAP);
    return WSTOPSIG(status);
}

static const char *vector_difference(void)
{
    const struct x86_vectors *ours = &bench.machine.vectors;
    struct x86_vectors *real = &bench.real_vectors;
    real->fetched = real->loaded = false;
    assert_true(x86_vectors_load(real));
    if (memcmp(ours->registers, real->registers, sizeof real->registers) != 0)
        return "vector registers";
    if (memcmp(ours->masks, real->masks, sizeof real->masks) != 0)
        return "mask registers";
    if (ours->mxcsr != real->mxcsr)
        return "MXCSR";
    if (ours->x87.control != real->x87.control || ours->x87.status != real->x87.status ||
        ours->x87.tags != real->x87.tags)
        return "x87 words";
    for (size_t at = 0; at < COUNT_OF(real->x87.stack); at++) {
        if (memcmp(ours->x87.stack[at], real->x87.stack[at], 10) != 0)
            return "x87 registers";
    }
    return NULL;
}

static const char *difference(struct user_regs_struct *real, const uint8_t *memory)
{
    const struct x86_machine *machine = &bench.machine;
    for (int number = 0; number < 16; number++) {
        if (machine->registers[number] != *general_register(real, number))
            return "general registers";
    }
    if (machine->address != real->rip)
        return "next address";
    if ((machine->flags ^ real->eflags) & X86_STATUS_FLAGS & ~machine->undefined_flags ||
        machine->downwards != !!(real->eflags & DIRECTION_FLAG))
        return "flags";
    return memcmp(memory, bench.arena, ARENA_SIZE) != 0 ? "memory" : NULL;
}

static void report(const struct zydis_instruction *instruction, const uint8_t *code, const char *problem)
{
    if (bench.failures++ > 40)
        return;
    print_error("%s: %s:", problem, LAZY(LIBZYDIS, ZydisMnemonicGetString)(instruction->decoded.mnemonic));
    for (size_t at = 0; at < instruction->decoded.length; at++)
        print_error(" %02x", code[at]);
    print_error("\n");
}

/* Whatever look-ahead runs must run the same on the CPU, and a division that it refuses must trap. */
static void compare_once(const struct zydis_instruction *instruction, const struct x86_operation *operation,
                         const uint8_t *code)
{
    struct x86_machine *machine = &bench.machine;
    const ZydisISAExt extension = instruction->decoded.meta.isa_ext;
    const bool has_vectors = extension != ZYDIS_ISA_EXT_BASE && extension != ZYDIS_ISA_EXT_LONGMODE;
    choose_registers(instruction);
    if (has_vectors)
        choose_vectors();
    random_fill(bench.arena + ARENA_SIZE / 2 - 512, 1024);
    memcpy(bench.arena + (CODE - ARENA), code, RANDOM_CODE_SIZE);

    memory_view_reset(machine->memory, &arena_source);
    machine->vectors.fetched = false;
    x86_machine_start(machine, 200);
    if (has_vectors)
        assert_true(x86_vectors_load(&machine->vectors));
    x86_machine_run(machine, operation, 1);
    const bool divides = operation->action == X86_DIVIDE || operation->action == X86_DIVIDE_SIGNED;
    if ((machine->ended && !(divides && machine->end == LOOKAHEAD_FAULT)) ||
        memory_view_is_written(machine->memory, CODE))
        return;

    uint8_t memory[ARENA_SIZE];
    assert_int_equal(memory_view_read(machine->memory, ARENA, memory, ARENA_SIZE), ARENA_SIZE);
    struct user_regs_struct real;
    const int signal = step_child(&real, instruction->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP);
    const char *problem = signal != (machine->ended ? SIGFPE : SIGTRAP) ? strsignal(signal) : NULL;
    if (!problem && !machine->ended)
        problem = difference(&real, memory);
    if (!problem && has_vectors)
        problem = vector_difference();
    if (problem)
        report(instruction, code, problem);
    bench.compared[instruction->decoded.mnemonic] = true;
}

/* Rare instructions get as many turns as common ones, but those that are interpreted get more. */
static bool has_had_enough(const struct zydis_instruction *instruction, const struct x86_operation *operation,
                           size_t rounds)
{
    static unsigned turns[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    return turns[instruction->decoded.mnemonic]++ >=
           rounds / (operation->action == X86_NATIVE ? 100000 : 5000);
}

static void random_instructions_run_as_on_the_cpu(void **state)
{
    (void)state;
    const char *asked = getenv("X86_ROUNDS");
    const size_t rounds = asked ? strtoul(asked, NULL, 10) : 1000000;
    struct native_code *natives = native_code_create();
    struct arena arena = {0};
    for (size_t round = 0; round < rounds; round++) {
        uint8_t code[RANDOM_CODE_SIZE];
        random_instruction(code);
        const struct bytes bytes = {code, sizeof code};
        struct zydis_instruction instruction;
        struct x86_operation operation;
        native_code_make_room(natives);
        if (!zydis_instruction_decode(bytes, &instruction))
            continue;
        assert_true(x86_operation_decode(bytes, CODE, natives, &arena, &operation));
        if (operation.action == X86_END || has_had_enough(&instruction, &operation, rounds))
            continue;
        for (size_t turn = 0; turn < STATES_PER_INSTRUCTION; turn++)
            compare_once(&instruction, &operation, code);
    }
    arena_deinit(&arena);
    native_code_destroy(natives);

    size_t mnemonics = 0;
    for (size_t at = 0; at < COUNT_OF(bench.compared); at++)
        mnemonics += bench.compared[at];
    print_message("%zu mnemonics were compared\n", mnemonics);
    assert_int_equal(bench.failures, 0);
    assert_true(mnemonics > 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_instructions_run_as_on_the_cpu)};
    return cmocka_run_group_tests(tests, start_child, end_child);
}
