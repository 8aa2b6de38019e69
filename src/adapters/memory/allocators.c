/* The malloc family and C++'s operators, in front of whichever allocator the program has. */
#include "adapters/memory/ledger.h"
#include "runtime/arch/arch.h"
#include "runtime/loader.h"
#include "runtime/modules.h"
#include "runtime/next.h"

#include <malloc.h>
#include <stdlib.h>

ALWAYS_INLINE void note_block(void *pointer, size_t size, enum memory_function function,
                              int64_t slot)
{
    uintptr_t address = (uintptr_t)pointer;
    if (UNLIKELY(!address || !ledger_is_open()))
        return;
    struct mark_leaf *leaf = marks_leaf(address);
    leaf = LIKELY(leaf) ? leaf : marks_add_leaf(address);
    if (UNLIKELY(!leaf)) {
        ATOMIC_ADD(ledger_heap->missed, 1);
        return;
    }
    /* One that went back through the allocator's own interface. */
    struct block stale = mark_take(leaf, address);
    if (UNLIKELY(stale.known))
        ledger_take(stale, 1);
    mark_put(leaf, address, (struct block){size, ledger_add(size, function, slot)});
}

/* Before the allocator has the block back, for then another thread may get it. */
ALWAYS_INLINE struct block unmark(void *pointer)
{
    struct mark_leaf *leaf =
        LIKELY(pointer && ledger_is_open()) ? marks_leaf((uintptr_t)pointer) : NULL;
    return LIKELY(leaf) ? mark_take(leaf, (uintptr_t)pointer) : (struct block){0};
}

ALWAYS_INLINE void note_free(void *pointer)
{
    __builtin_prefetch((void *)((uintptr_t)pointer - 8)); /* the allocator's miss overlaps ours */
    struct block block = unmark(pointer);
    if (block.known)
        ledger_take(block, 1);
}

/* Returns whether the call is the program's own. */
ALWAYS_INLINE bool enter_allocator(void)
{
    bool is_outermost = !ledger_self.in_allocator;
    ledger_self.in_allocator = true;
    COMPILER_BARRIER();
    return is_outermost;
}

ALWAYS_INLINE void leave_allocator(bool is_outermost)
{
    COMPILER_BARRIER();
    ledger_self.in_allocator = !is_outermost;
}

#define RETURN_BLOCK(function, size, call)                                     \
    do {                                                                       \
        bool is_outermost = enter_allocator();                                 \
        void *pointer_ = call;                                                 \
        if (LIKELY(is_outermost))                                              \
            note_block(pointer_, size, MEMORY_##function, ARCH_RETURN_SLOT()); \
        leave_allocator(is_outermost);                                         \
        return pointer_;                                                       \
    } while (0)

#define ALLOCATOR(name, parameters, arguments, size)       \
    EXPORT void *name parameters                           \
    {                                                      \
        RETURN_BLOCK(name, size, RT_NEXT(name) arguments); \
    }
ALLOCATOR(malloc, (size_t size), (size), size)
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), (count * size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(valloc, (size_t size), (size), size)
ALLOCATOR(pvalloc, (size_t size), (size), ROUND_UP(size, cpu_page_size()))

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    bool is_outermost = enter_allocator();
    int error = RT_NEXT(posix_memalign)(result, alignment, size);
    if (is_outermost && !error)
        note_block(*result, size, MEMORY_posix_memalign, ARCH_RETURN_SLOT());
    leave_allocator(is_outermost);
    return error;
}

/* Counts as a free and an allocation. The C library's reallocarray comes here too. */
EXPORT void *realloc(void *old, size_t size)
{
    bool is_outermost = enter_allocator();
    struct block block = unmark(old);
    uintptr_t address = (uintptr_t)old;
    void *pointer = RT_NEXT(realloc)(old, size);
    if (block.known && !pointer && size)
        mark_put(marks_leaf(address), address, block);
    else if (block.known)
        ledger_take(block, 1);
    if (is_outermost)
        note_block(pointer, size, MEMORY_realloc, ARCH_RETURN_SLOT());
    leave_allocator(is_outermost);
    return pointer;
}

EXPORT void free(void *pointer)
{
    note_free(pointer);
    RT_NEXT(free)(pointer);
}

/* C++ may come and go with a plug-in, so an operator is looked for again after each dlclose. */
struct operator_target {
    uintptr_t address;
    uint64_t dlclose_count;
};

COLD static uintptr_t find_operator(struct operator_target *target, const char *symbol)
{
    uint64_t dlclose_count = OBSERVE(rt_dlclose_count);
    uintptr_t address = rt_find_symbol(symbol, RT_AFTER_RUNTIME).address;
    PUBLISH(target->address, address);
    PUBLISH(target->dlclose_count, dlclose_count);
    return address;
}

ALWAYS_INLINE uintptr_t next_operator(struct operator_target *target, const char *symbol)
{
    uintptr_t address =
        OBSERVE(target->dlclose_count) == rt_dlclose_count ? OBSERVE(target->address) : 0;
    return LIKELY(address) ? address : find_operator(target, symbol);
}

/* The unwinder calls this for an operator that std::bad_alloc passes through. */
HIDDEN int memory_unwinding(void);
int memory_unwinding(void)
{
    enum { CONTINUE_UNWIND = 8 };
    ledger_self.in_allocator = false;
    return CONTINUE_UNWIND;
}

/* Each has at most two more arguments, of one word each. */
#define NEW(symbol)                                                                    \
    EXPORT void *operator_##symbol(size_t size, uintptr_t second,                      \
                                   uintptr_t third) __asm__(#symbol);                  \
    void *operator_##symbol(size_t size, uintptr_t second, uintptr_t third)            \
    {                                                                                  \
        static struct operator_target target;                                          \
        __typeof__(operator_##symbol) *next = (void *)next_operator(&target, #symbol); \
        __asm__(".cfi_personality 0x1b, memory_unwinding");                            \
        RETURN_BLOCK(new, size, next(size, second, third));                            \
    }
#define DELETE(symbol)                                                                 \
    EXPORT void operator_##symbol(void *block, uintptr_t second,                       \
                                  uintptr_t third) __asm__(#symbol);                   \
    void operator_##symbol(void *block, uintptr_t second, uintptr_t third)             \
    {                                                                                  \
        static struct operator_target target;                                          \
        __typeof__(operator_##symbol) *next = (void *)next_operator(&target, #symbol); \
        note_free(block);                                                              \
        next(block, second, third);                                                    \
    }

/* For objects and for arrays: plain, aligned, and each of those without exceptions or sized. */
#define OPERATORS(new, delete)               \
    NEW(new##m)                              \
    NEW(new##mRKSt9nothrow_t)                \
    NEW(new##mSt11align_val_t)               \
    NEW(new##mSt11align_val_tRKSt9nothrow_t) \
    DELETE(delete##Pv)                       \
    DELETE(delete##Pvm)                      \
    DELETE(delete##PvRKSt9nothrow_t)         \
    DELETE(delete##PvSt11align_val_t)        \
    DELETE(delete##PvmSt11align_val_t)       \
    DELETE(delete##PvSt11align_val_tRKSt9nothrow_t)
OPERATORS(_Znw, _Zdl)
OPERATORS(_Zna, _Zda)
