# The hooks that compilers call. `stave cc` puts this text into every object file, so that a plain
# link works too, and the linker keeps one copy for each executable or library.
#
# They are hidden, because a call through a PLT destroys r10 and may bind to glibc's. They return
# at once until the module's constructors start: code that runs earlier, such as an ifunc resolver,
# would find the runtime not yet relocated. The targets are the first four of stave_runtime_v1.
.ifndef .Lstave_idle
.macro stave_hook name, index
    .p2align 4
    .weak \name
    .hidden \name
    .type \name, @function
\name:
    jmp *.Lstave_targets + 8 * \index(%rip)
    .size \name, . - \name
.endm

.pushsection .text.stave_hooks, "axG", @progbits, stave_hooks_v1, comdat
    stave_hook __fentry__, 0
    stave_hook __return__, 1
    stave_hook __cyg_profile_func_enter, 2
    stave_hook __cyg_profile_func_exit, 3
    .weak stave_runtime_v1
.Lstave_connect:
    mov stave_runtime_v1@GOTPCREL(%rip), %rsi
    test %rsi, %rsi
    jz .Lstave_idle
    lea .Lstave_targets(%rip), %rdi
    mov $4, %ecx
    rep movsq
.Lstave_idle:
    ret
.popsection

.pushsection .data.stave_hooks, "awG", @progbits, stave_hooks_v1, comdat
    .p2align 3
.Lstave_targets:
    .quad .Lstave_idle, .Lstave_idle, .Lstave_idle, .Lstave_idle
.popsection

.pushsection .init_array.00000, "awG", @init_array, stave_hooks_v1, comdat
    .p2align 3
    .quad .Lstave_connect
.popsection
.endif
