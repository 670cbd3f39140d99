/* Whole runs on made-up threads: why they end, stale code, and that no code can harm the recorder. */
#include <fenv.h>
#include <sys/user.h>

#include "branch/filter.h"
#include "record/lookahead/interpreter/interpreter.h"
#include "record/lookahead/interpreter/x86_vectors.h"
#include "unit.h"
#include "x86_memory.h"
#include "x86_random.h"

enum { CODE = 0x10000, DATA = 0x12000, STACK = 0x14000, MEMORY_SIZE = 0x100000 };

static struct interpreter *interpreter;
static struct lookahead_cache *cache;
static uint8_t memory[MEMORY_SIZE]; /* at CODE */
static struct user_regs_struct registers;
static union {
    struct x87_image legacy;
    uint8_t bytes[XSAVE_CAPACITY];
} xsave;
static size_t memory_reads;
static size_t xsave_reads;

static size_t read_memory(struct memory_source *source, const struct iovec *to, const struct iovec *from,
                          size_t count)
{
    (void)source;
    memory_reads++;
    return read_mock_memory((struct bytes){memory, MEMORY_SIZE}, CODE, to, from, count);
}

static bool read_xsave(struct stopped_thread *thread, uint8_t *area, size_t size)
{
    (void)thread;
    xsave_reads++;
    memcpy(area, xsave.bytes, size);
    return true;
}

static struct lookahead run_filtered(uint64_t filter, size_t depth)
{
    struct stopped_thread thread = {&registers, &(struct memory_source){read_memory}, read_xsave};
    memory_reads = xsave_reads = 0;
    return interpreter_run(interpreter, cache, &thread, filter, depth);
}

static struct lookahead run(size_t depth)
{
    return run_filtered(PERF_SAMPLE_BRANCH_ANY, depth);
}

/* Assembles the text into this test's data, and makes it the code of a fresh thread. The cache is kept. */
#define LOAD(text)                                                                                       \
    do {                                                                                                 \
        const uint8_t *start;                                                                            \
        const uint8_t *end;                                                                              \
        __asm__("lea 98f(%%rip), %0; lea 99f(%%rip), %1; .pushsection .rodata; .intel_syntax noprefix\n" \
                "98: " text "\n99: .att_syntax; .popsection"                                             \
                : "=r"(start), "=r"(end));                                                               \
        load((struct bytes){start, (size_t)(end - start)});                                              \
    } while (0)

static void load(struct bytes code)
{
    memset(memory, 0, sizeof memory);
    memcpy(memory, code.data, code.size);
    registers =
        (struct user_regs_struct){.rip = CODE, .rsp = STACK, .rbx = DATA, .cs = 0x33, .orig_rax = UINT64_MAX};
    memset(&xsave, 0, sizeof xsave);
    xsave.legacy.mxcsr = MXCSR_DEFAULT;
}

#define ASSERT_ENDS(text, instructions_before, reason)              \
    do {                                                            \
        LOAD(text);                                                 \
        const struct lookahead result = run(32);                    \
        assert_int_equal(result.end, reason);                       \
        assert_int_equal(result.instructions, instructions_before); \
    } while (0)

static void assert_branch(struct branch branch, uint64_t from, uint64_t to, enum branch_type type)
{
    assert_int_equal(branch.from, CODE + from);
    assert_int_equal(branch.to, CODE + to);
    assert_int_equal(branch.type, type);
    assert_int_equal(branch.privilege, PRIVILEGE_USER);
    assert_int_equal(branch.cycles + branch.prediction, 0);
}

static void branches_come_newest_first_and_filtered(void **state)
{
    (void)state;
    LOAD("1: call 2f; jnz 1b; 2: ret");
    struct lookahead stack = run(3);
    assert_int_equal(stack.end, LOOKAHEAD_FULL);
    assert_int_equal(stack.count, 3);
    assert_branch(stack.branches[0], 5, 0, BRANCH_CONDITIONAL);
    assert_branch(stack.branches[1], 7, 5, BRANCH_RETURN);
    assert_branch(stack.branches[2], 0, 7, BRANCH_CALL);
    assert_int_equal(xsave_reads, 0);

    stack = run_filtered(PERF_SAMPLE_BRANCH_ANY_RETURN, LOOKAHEAD_DEPTH_LIMIT + 1);
    assert_int_equal(stack.count, LOOKAHEAD_DEPTH_LIMIT);
    for (size_t at = 0; at < stack.count; at++)
        assert_branch(stack.branches[at], 7, 5, BRANCH_RETURN);

    stack = run_filtered(PERF_SAMPLE_BRANCH_IND_CALL, 32);
    assert_int_equal(stack.end, LOOKAHEAD_BUDGET);
    assert_int_equal(stack.count, 0);
}

static void what_cannot_be_known_ends_the_stack(void **state)
{
    (void)state;
    ASSERT_ENDS("nop; syscall", 1, LOOKAHEAD_SYSTEM_CALL);
    ASSERT_ENDS("int 0x80", 0, LOOKAHEAD_SYSTEM_CALL);
    ASSERT_ENDS("rdtsc", 0, LOOKAHEAD_UNKNOWABLE);
    ASSERT_ENDS("rdrand eax", 0, LOOKAHEAD_UNKNOWABLE);
    ASSERT_ENDS("cpuid", 0, LOOKAHEAD_UNKNOWABLE);
    ASSERT_ENDS("1: xbegin 1b", 0, LOOKAHEAD_UNKNOWABLE);
    ASSERT_ENDS("1: imul eax, ebx; jz 1b", 1, LOOKAHEAD_UNKNOWABLE);
    ASSERT_ENDS("1: shl eax, 2; jl 1b", 1, LOOKAHEAD_UNKNOWABLE);
    ASSERT_ENDS("bsf eax, ebx; inc eax; adc eax, eax", 2, LOOKAHEAD_UNKNOWABLE);
    ASSERT_ENDS("div ebx; rol eax, cl; setc al", 2, LOOKAHEAD_UNKNOWABLE);
    ASSERT_ENDS("mov eax, [rax]", 0, LOOKAHEAD_UNREADABLE);
    ASSERT_ENDS("mov [0x10fffe], eax", 0, LOOKAHEAD_UNREADABLE);
    ASSERT_ENDS("jmp rax", 1, LOOKAHEAD_UNREADABLE);
    ASSERT_ENDS("wrpkru", 0, LOOKAHEAD_UNSUPPORTED);
    ASSERT_ENDS("xrstor [rbx]", 0, LOOKAHEAD_UNSUPPORTED);
    ASSERT_ENDS("wrfsbase rax", 0, LOOKAHEAD_UNSUPPORTED);
    ASSERT_ENDS("mov fs, eax", 0, LOOKAHEAD_UNSUPPORTED);
    ASSERT_ENDS("maskmovdqu xmm0, xmm1", 0, LOOKAHEAD_UNSUPPORTED);

    LOAD("1: jmp 1b");
    registers.orig_rax = 0;
    registers.rax = (uint64_t)-512;
    assert_int_equal(run(1).end, LOOKAHEAD_SYSTEM_CALL);
    registers.rax = 0;
    registers.cs = 0x23;
    assert_int_equal(run(1).end, LOOKAHEAD_UNSUPPORTED);
}

static void faults_end_the_stack(void **state)
{
    (void)state;
    ASSERT_ENDS("div ecx", 0, LOOKAHEAD_FAULT);
    ASSERT_ENDS("bts rax, 63; cqo; dec rcx; idiv rcx", 3, LOOKAHEAD_FAULT);
    ASSERT_ENDS("movups xmm0, [rbx + 8]; paddb xmm0, [rbx + 8]", 1, LOOKAHEAD_FAULT);
    ASSERT_ENDS("bts rax, 60; jmp rax", 1, LOOKAHEAD_FAULT);
    ASSERT_ENDS(
        "divsd xmm0, xmm0; mov dword ptr [rbx], 0x1f00; ldmxcsr [rbx]; addsd xmm1, xmm1; divsd xmm1, xmm1", 4,
        LOOKAHEAD_FAULT);
    ASSERT_ENDS("mov word ptr [rbx], 0x37e; fldcw [rbx]; fldz; fdiv st(0), st(0)", 3, LOOKAHEAD_FAULT);
}

static void a_short_address_with_no_base_ignores_rex_b(void **state)
{
    (void)state;
    /* The bytes are mov eax, [0x12000], with the prefixes 67 and REX.B. */
    ASSERT_ENDS("bts r13, 30; .byte 0x67, 0x41, 0x8b, 0x04, 0x25; .long 0x12000; syscall", 2,
                LOOKAHEAD_SYSTEM_CALL);
}

static void changed_code_is_noticed(void **state)
{
    (void)state;
    LOAD("1: jmp 2f; 2: nop; jmp 1b");
    assert_branch(run(2).branches[0], 3, 0, BRANCH_UNCONDITIONAL);
    LOAD("1: jmp 2f; 2: xorps xmm0, xmm0; jmp 1b");
    assert_branch(run(2).branches[0], 5, 0, BRANCH_UNCONDITIONAL);
    assert_int_equal(xsave_reads, 1);
    LOAD("1: jmp 2f; 2: syscall");
    assert_int_equal(run(2).end, LOOKAHEAD_SYSTEM_CALL);
    LOAD("1: jmp 2f; 2: jmp 1b");
    assert_int_equal(run(2).end, LOOKAHEAD_FULL);

    /* Rewrites its own block, and then puts the old bytes back. */
    LOAD("mov byte ptr [rip + 1f + 1], 2; 1: jmp 2f; 2: ud2; mov byte ptr [rip + 1b + 1], 0; syscall");
    for (int again = 0; again < 2; again++) {
        const struct lookahead stack = run(2);
        assert_int_equal(stack.end, LOOKAHEAD_SYSTEM_CALL);
        assert_branch(stack.branches[0], 7, 11, BRANCH_UNCONDITIONAL);
    }
}

/* Each program reaches its system call only if it reads the right values back. */
static void long_string_stores_cost_little_and_stay_exact(void **state)
{
    (void)state;
#define FILL "mov eax, 0x11223344; mov edi, 0x20004; mov [rdi + 0x9000], edi; mov ecx, 0x18000; rep stosd;"
#define COPY "mov esi, 0x20004; mov edi, 0x90001; mov [rdi + 0x5000], edi; mov ecx, 0x60000; rep movsb;"
#define HOLDS(address) "cmp [" address "], eax; jne 9f;"
#define DONE "jrcxz 8f; 9: ud2; 8: syscall"
    ASSERT_ENDS(FILL HOLDS("0x29004") HOLDS("0x50000") HOLDS("rdi - 4") "xor eax, eax;" HOLDS("rdi") DONE, 15,
                LOOKAHEAD_SYSTEM_CALL);
    assert_true(memory_reads < 20);
    ASSERT_ENDS(FILL COPY HOLDS("0x95001") HOLDS("0x90001") HOLDS("rdi - 4") DONE, 17, LOOKAHEAD_SYSTEM_CALL);
    ASSERT_ENDS(FILL COPY HOLDS("0xc0001") DONE, 10, LOOKAHEAD_BUDGET);
    ASSERT_ENDS("mov edi, 0x20000; mov ecx, 0x100000; rep stosb", 2, LOOKAHEAD_UNREADABLE);
    ASSERT_ENDS(
        "mov esi, 0x20000; lea edi, [rsi + 4]; dec eax; mov [rsi], eax; mov ecx, 4000; rep movsb;" HOLDS(
            "rdi - 4") DONE,
        9, LOOKAHEAD_SYSTEM_CALL);
}

static void memory_that_runs_keep_using_comes_in_one_read(void **state)
{
    (void)state;
    LOAD("1: mov eax, [0x30000]; mov eax, [0x40000]; mov eax, [0x50000]; push rax; jmp 1b");
    lookahead_cache_invalidate(cache);
    run(8);
    assert_int_equal(memory_reads, 5);
    for (int again = 0; again < 10; again++)
        run(8);
    assert_int_equal(memory_reads, 2); /* the second checks the code */
}

static void choose_hostile_thread(void)
{
    for (size_t at = 0; at < 512; at += 1 + random_below(8))
        random_instruction(memory + at);
    random_fill(&registers, sizeof registers);

    for (size_t at = 0; at < offsetof(struct user_regs_struct, orig_rax) / sizeof(uint64_t); at++) {
        const uint64_t pointer = CODE + random_word() % 0x4000;
        if (random_below(4))
            memcpy((uint8_t *)&registers + at * sizeof pointer, &pointer, sizeof pointer);
    }
    registers.rip = CODE;
    registers.rsp = STACK;
    registers.cs = 0x33;
    registers.eflags &= 0xcd5;
    random_fill(&xsave, 1024);
    if (random_below(8))
        xsave.legacy.mxcsr = (xsave.legacy.mxcsr & MXCSR_BITS) | 0x800;
}

/* A fault or a stray access would end this test. The recorder's floating-point state must be as it was. */
static void random_code_cannot_harm_the_recorder(void **state)
{
    (void)state;
    random_fill(memory, sizeof memory);
    random_fill(&xsave, sizeof xsave);
    fenv_t before;
    fenv_t after;
    fegetenv(&before);
    uint64_t instructions = 0;
    for (size_t round = 0; round < 3000; round++) {
        choose_hostile_thread();
        for (size_t start = 0; start < 64; start++) {
            const struct lookahead stack = run(16);
            assert_true(stack.count <= 16 && (stack.end == LOOKAHEAD_FULL) == (stack.count == 16) &&
                        xsave_reads <= 1);
            instructions += stack.instructions;
            registers.rip += 1 + random_below(8);
        }
    }
    fegetenv(&after);
    assert_int_equal(after.__control_word, before.__control_word);
    assert_int_equal(after.__tags, before.__tags);
    assert_int_equal(after.__mxcsr, before.__mxcsr);
    assert_true(instructions > 50000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branches_come_newest_first_and_filtered),
        cmocka_unit_test(what_cannot_be_known_ends_the_stack),
        cmocka_unit_test(faults_end_the_stack),
        cmocka_unit_test(a_short_address_with_no_base_ignores_rex_b),
        cmocka_unit_test(changed_code_is_noticed),
        cmocka_unit_test(long_string_stores_cost_little_and_stay_exact),
        cmocka_unit_test(memory_that_runs_keep_using_comes_in_one_read),
        cmocka_unit_test(random_code_cannot_harm_the_recorder),
    };
    interpreter = interpreter_create();
    cache = lookahead_cache_create();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lookahead_cache_destroy(cache);
    interpreter_destroy(interpreter);
    return failures;
}
