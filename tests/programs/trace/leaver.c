/*
 * Jumps that leave functions, and jumps that do not, for x86-64 and arm64 without a C library. Each
 * after_ function is called once, so that its callers are known.
 */
#define FUNCTION __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

/* Like _setjmp and _longjmp, for callers that keep nothing in other registers. */
__attribute__((returns_twice)) int mark(void);
__attribute__((noreturn)) void leave(void);

#define ROUTINE(name, code) \
    __asm__(".text\n.globl " #name "\n.type " #name ", %function\n" #name ": " code \
            "\n.size " #name ", . - " #name)

void *saved[3];

#if defined __x86_64__
ROUTINE(mark, "mov (%rsp), %rax; mov %rax, saved; lea 8(%rsp), %rax; mov %rax, saved + 8;"
              "mov %rbp, saved + 16; xor %eax, %eax; ret");
ROUTINE(leave, "mov saved, %rdx; mov saved + 8, %rsp; mov saved + 16, %rbp; mov $1, %eax;"
               "jmp *%rdx");
ROUTINE(_start, "call main; mov %eax, %edi; mov $60, %eax; syscall");
#else
ROUTINE(mark, "adr x1, saved; mov x2, sp; stp x30, x2, [x1]; str x29, [x1, 16]; mov x0, 0; ret");
ROUTINE(leave, "adr x1, saved; ldp x30, x2, [x1]; ldr x29, [x1, 16]; mov sp, x2; mov x0, 1;"
               "br x30");
ROUTINE(_start, "bl main; mov x8, 93; svc 0");
#endif

volatile int depth, count;

#define AFTER(name) \
    static FUNCTION void after_##name(void) \
    { \
        count += __LINE__; \
    }
AFTER(leaving)
AFTER(leaving_recursion)
AFTER(inner_recursion)
AFTER(recursion)
AFTER(goto)
AFTER(tail_call)

static FUNCTION void thrower(void)
{
    if (count >= 0)
        leave();
}

static FUNCTION void catcher(void)
{
    if (!mark())
        thrower();
    after_leaving();
    NO_TAIL_CALL();
}

static FUNCTION void recursive(void);

static FUNCTION void between(void)
{
    recursive();
    if (depth-- == 2)
        after_inner_recursion();
    NO_TAIL_CALL();
}

/* The second of three calls catches. */
static FUNCTION void recursive(void)
{
    if (++depth == 3) {
        thrower();
    } else if (depth == 1 || !mark()) {
        between();
    } else {
        depth = 2;
        after_leaving_recursion();
    }
    NO_TAIL_CALL();
}

/* The inner call jumps to the very address to which it will return. */
static FUNCTION void interpreter(void)
{
    static void *const volatile labels[] = {&&call, &&called};
    goto *labels[depth++];
call:
    interpreter();
called:
    if (depth-- == 2)
        after_goto();
    NO_TAIL_CALL();
}

static void (*volatile callback)(void) = after_tail_call;

static FUNCTION void tail_caller(void)
{
    callback();
}

int main(void)
{
    catcher();
    between();
    after_recursion();
    depth = 0;
    interpreter();
    tail_caller();
    return 0;
}
