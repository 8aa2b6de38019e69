/* Names for a run's code addresses. They are resolved once and kept in the run's names file, so
 * that the run still reads after a rebuild or on another machine. */
#pragma once

#include "model/parts/wire.h"
#include "model/run.h"

struct symbols;

struct symbols *symbols_open(struct run *run);

/* Saves what was newly resolved, if the run's directory allows, and frees. */
void symbols_close(struct symbols *symbols);

/* For loading by parts. One `symbols` serves part after part, and tells the whole run's what it has
 * newly resolved, instead of saving it. */
void symbols_turn_to(struct symbols *symbols, struct run *run);
void symbols_pack_news(struct symbols *symbols, struct parcel *out);
void symbols_take_news(struct symbols *symbols, struct wire *in);
void symbols_discard(struct symbols *symbols);

size_t module_record_size(const struct store_module *module);

/* The file's index in the run's modules, the same for every process. */
uint32_t symbols_add_module(struct symbols *symbols, const struct store_module *record);

/* Null if the file is gone, and *gone is then its path. Valid until symbols_close. */
struct binary *symbols_binary(struct symbols *symbols, uint32_t module, const char **gone);

enum symbol_use { SYMBOL_FUNCTION, SYMBOL_RETURN_ADDRESS };

/* A function, and a line in it. */
struct code {
    struct site site;
    unsigned declared_line;
    bool hidden; /* the compiler's or Stave's doing, and not the program's */
};

/* The function at this place, then those inlined there; at least one. Code without a name is called
 * after its library and addresses. `module` may be MAP_ABSENT. Valid until symbols_close. */
const struct code *symbols_expand(struct symbols *symbols, uint32_t module, uint64_t offset,
                                  enum symbol_use use, size_t *length);
