#include "runtime/unwind.h"

#include "base/syscall.h"
#include "runtime/arch/arch.h"
#include "runtime/modules.h"
#include "runtime/trampolines.h"

static uintptr_t first_stack_start;

void rt_unwind_start(const void *stack_start)
{
    first_stack_start = (uintptr_t)stack_start;
}

/* Sets the readable range if `sp` is on the thread's own stack, and else leaves it empty. */
static void find_stack(struct rt_cursor *cursor, struct rt_thread *thread)
{
    uintptr_t sp = cursor->sp;
    if (rt_is_on_first_stack()) {
        /* It grows, but an unmapped gap always parts it from other memory. */
        uintptr_t page = sp & -(uintptr_t)STORE_PAGE;
        thread->stack_high = first_stack_start;
        if (sp < first_stack_start && (!thread->stack_low || sp < thread->stack_low) &&
            !SYS(msync, page, first_stack_start - page, MS_ASYNC))
            thread->stack_low = page;
    } else if (!thread->stack_low) {
        thread->stack_high = arch_thread_pointer();
        thread->stack_low = rt_mapping_start(thread->stack_high - 1, cursor->may_wait);
    }
    bool own = thread->stack_low && thread->stack_low <= sp && sp < thread->stack_high;
    cursor->low = own ? thread->stack_low : 0;
    cursor->high = own ? thread->stack_high : 0;
}

void rt_cursor_at(struct rt_cursor *cursor, struct rt_thread *thread,
                  struct arch_registers registers)
{
    *cursor = (struct rt_cursor){registers.pc, registers.sp, registers.fp, .may_wait = true};
    find_stack(cursor, thread);
}

static void enter_context(struct rt_cursor *cursor, const ucontext_t *context)
{
    cursor->context = context;
    cursor->pc = *arch_interrupted_pc(context);
    cursor->sp = *arch_saved_register(context, DWARF_SP);
    cursor->fp = *arch_saved_register(context, DWARF_FP);
}

void rt_cursor_at_signal(struct rt_cursor *cursor, struct rt_thread *thread,
                         const ucontext_t *context)
{
    *cursor = (struct rt_cursor){0};
    enter_context(cursor, context);
    find_stack(cursor, thread);
}

static bool is_readable(const struct rt_cursor *cursor, uintptr_t address, size_t size)
{
    return address % 8 == 0 && address >= cursor->low && address < cursor->high &&
           cursor->high - address >= size;
}

static bool read_word(const struct rt_cursor *cursor, uintptr_t address, uintptr_t *word)
{
    if (!is_readable(cursor, address, sizeof *word))
        return false;
    *word = *(const uintptr_t *)address;
    return true;
}

/* Only an interrupted frame has all its registers. */
static bool read_register(const struct rt_cursor *cursor, unsigned number, uintptr_t *value)
{
    if (number == DWARF_SP || number == DWARF_FP)
        *value = number == DWARF_SP ? cursor->sp : cursor->fp;
    else if (cursor->context)
        *value = *arch_saved_register(cursor->context, number);
    else
        return false;
    return true;
}

/* Stubs and small assembly routines have no rules, and have not touched the stack. */
static bool guess_rule(const struct rt_cursor *cursor, struct rt_frame_rule *rule)
{
    uintptr_t word = 0;
    if (cursor->context && ARCH_PUSHES_RETURN)
        read_word(cursor, cursor->sp, &word);
    else if (cursor->context)
        word = arch_code_address(*arch_saved_register(cursor->context, DWARF_RETURN));
    const struct rt_module *caller = word ? rt_known_module(word) : NULL;
    if (!caller || !rt_frame_rule(caller->frame_table, word - 1, rule) || !arch_follows_call(word))
        return false;
    *rule = ARCH_PUSHES_RETURN ? (struct rt_frame_rule){.base = DWARF_SP,
                                                        .offset = 8,
                                                        .return_address = {RT_AT_FRAME, -8}}
                               : (struct rt_frame_rule){.base = DWARF_SP};
    return true;
}

static enum rt_step apply(struct rt_cursor *cursor, const struct rt_frame_rule *rule)
{
    uintptr_t frame, fp = cursor->fp;
    if (rule->return_address.where == RT_UNDEFINED)
        return RT_REACHED_ROOT;
    /* An interrupted function may have its return address in a register still, and no frame. */
    bool is_unsaved =
        !ARCH_PUSHES_RETURN && cursor->context && rule->return_address.where == RT_UNCHANGED;
    if ((rule->return_address.where != RT_AT_FRAME && !is_unsaved) ||
        !read_register(cursor, rule->base, &frame))
        return RT_STUCK;
    frame += (uintptr_t)(intptr_t)rule->offset;
    if ((rule->indirect && !read_word(cursor, frame, &frame)) || frame + is_unsaved <= cursor->sp)
        return RT_STUCK;
    if (rule->fp.where == RT_AT_FRAME || rule->fp.where == RT_AT_FP) {
        uintptr_t saved =
            (rule->fp.where == RT_AT_FRAME ? frame : fp) + (uintptr_t)(intptr_t)rule->fp.offset;
        /* An epilogue's rule may outlast the pop, and then the register is right already. */
        if (saved >= cursor->sp && (rule->fp.where == RT_AT_FRAME || rule->base == DWARF_FP))
            read_word(cursor, saved, &fp);
    }
    uintptr_t slot = frame + (uintptr_t)(intptr_t)rule->return_address.offset;
    if (is_unsaved) {
        const uintptr_t *link = arch_saved_register(cursor->context, DWARF_RETURN);
        cursor->pc = *link;
        slot = MIN((uintptr_t)link, frame - 8); /* the context may lie on another stack */
    } else if (!read_word(cursor, slot, &cursor->pc)) {
        return RT_STUCK;
    }
    cursor->slot = (int64_t)slot;
    cursor->sp = frame;
    cursor->fp = fp;
    cursor->context = NULL;
    return cursor->pc ? RT_STEPPED : RT_REACHED_ROOT;
}

enum rt_step rt_cursor_step(struct rt_cursor *cursor, uint64_t *place)
{
    /* A call may be its function's last instruction. */
    uintptr_t pc = arch_code_address(cursor->pc),
              inside = rt_trampoline_origin(pc - !cursor->context);
    const struct rt_module *module = rt_module_at(inside, cursor->may_wait);
    *place = module ? STORE_PLACE(module->id, inside + 1 - module->bias) : 0;
    struct rt_frame_rule rule;
    if (!module || !rt_frame_rule(module->frame_table, inside, &rule)) {
        if (arch_returns_from_signal(pc))
            rule = (struct rt_frame_rule){.is_signal_frame = true};
        else if (!guess_rule(cursor, &rule))
            return RT_STUCK;
    }
    if (!rule.is_signal_frame)
        return apply(cursor, &rule);
    const ucontext_t *context = (const ucontext_t *)(cursor->sp + ARCH_CONTEXT_OFFSET);
    if (!is_readable(
            cursor, (uintptr_t)context,
            (size_t)((const char *)(arch_interrupted_pc(context) + 1) - (const char *)context)))
        return RT_STUCK;
    cursor->slot = (int64_t)arch_interrupted_pc(context);
    enter_context(cursor, context);
    return RT_STEPPED;
}
