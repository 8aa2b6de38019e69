/* Stave's user API for C and C++. Build with `stave cc`, or link -lstave.
 *
 * Threads: any; a region belongs to the thread that began it.
 * Names: copied at first use, up to 1023 bytes. A null or empty name is ignored.
 * Failure: never reported to the caller; errno is left as it was.
 * Without `stave run`, every call returns at once. */
#ifndef STAVE_STAVE_H
#define STAVE_STAVE_H

#ifdef __cplusplus
extern "C" {
#endif

/* As a tail call, a function's last statement would run after the function has been left. */
#ifdef __GNUC__
#define STAVE_NO_TAIL_CALL_(call) \
    __extension__({               \
        call;                     \
        __asm__ volatile("");     \
    })
#else
#define STAVE_NO_TAIL_CALL_(call) (call)
#endif

/* Measures a stretch of code under a name. Regions should nest; where they do not, the tree is
 * repaired and the report says so. */
#define stave_region_begin(name) \
    STAVE_NO_TAIL_CALL_(stave_region_begin_at((name), __FILE__, __LINE__))
void stave_region_begin_at(const char *name, const char *file, int line);
void stave_region_end(const char *name);

/* A phase is a region for one stage of the program. The report gives each its own load balance. */
#define stave_phase_begin(name) \
    STAVE_NO_TAIL_CALL_(stave_phase_begin_at((name), __FILE__, __LINE__))
void stave_phase_begin_at(const char *name, const char *file, int line);
void stave_phase_end(const char *name);

/* Adds a number to the current call path, which keeps its count, sum, minimum and maximum.
 * Infinities and NaNs are ignored. */
void stave_value(const char *name, double value);
#define stave_value(name, value) STAVE_NO_TAIL_CALL_(stave_value((name), (value)))

/* Switches recording for all threads of the process. It starts on; the calls do not nest. */
void stave_recording_on(void);
void stave_recording_off(void);

/* 1 under `stave run` while recording is on, else 0. */
int stave_is_recording(void);

#ifdef __cplusplus
}

namespace stave
{

/* A region or a phase that lasts to the end of the scope. The name must last as long. */
template <void (*Begin)(const char *, const char *, int), void (*End)(const char *)> class Scope
{
  public:
    /* Always inlined, or the region would begin inside a probed function of its own. */
    __attribute__((always_inline, no_instrument_function)) explicit Scope(
        const char *name, const char *file = __builtin_FILE(), int line = __builtin_LINE())
        : name_(name)
    {
        Begin(name, file, line);
    }
    __attribute__((always_inline, no_instrument_function)) ~Scope()
    {
        End(name_);
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    const char *name_;
};

using Region = Scope<stave_region_begin_at, stave_region_end>;
using Phase = Scope<stave_phase_begin_at, stave_phase_end>;

} // namespace stave
#endif

#endif
