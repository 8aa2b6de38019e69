# The hooks of -finstrument-functions, as hooks_x86_64.s describes them. The targets are the third
# and fourth of stave_runtime_v1. `hint 34` marks where an indirect branch may land.
.ifndef .Lstave_idle
.macro stave_hook name, index
    .p2align 4
    .weak \name
    .hidden \name
    .type \name, %function
\name:
    hint 34
    adrp x16, .Lstave_targets + 8 * \index
    ldr x16, [x16, :lo12:.Lstave_targets + 8 * \index]
    br x16
    .size \name, . - \name
.endm

.pushsection .text.stave_hooks, "axG", %progbits, stave_hooks_v1, comdat
    stave_hook __cyg_profile_func_enter, 0
    stave_hook __cyg_profile_func_exit, 1
    .weak stave_runtime_v1
.Lstave_connect:
    hint 34
    adrp x0, :got:stave_runtime_v1
    ldr x0, [x0, :got_lo12:stave_runtime_v1]
    cbz x0, .Lstave_idle
    ldp x0, x1, [x0, 16]
    adrp x2, .Lstave_targets
    add x2, x2, :lo12:.Lstave_targets
    stp x0, x1, [x2]
.Lstave_idle:
    hint 34
    ret
.popsection

.pushsection .data.stave_hooks, "awG", %progbits, stave_hooks_v1, comdat
    .p2align 3
.Lstave_targets:
    .quad .Lstave_idle, .Lstave_idle
.popsection

.pushsection .init_array.00000, "awG", %init_array, stave_hooks_v1, comdat
    .p2align 3
    .quad .Lstave_connect
.popsection
.endif
