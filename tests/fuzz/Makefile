# For scripts/fuzz. Clang compiles the code whose coverage guides the search. The rest comes from the
# sanitized tree, where GCC has given it the same checks.
tree := build-sanitized/src
packages := libdw libelf yajl otf2 expat libarchive zlib inih libzstd libprotobuf-c
flags := -std=gnu11 -O1 -gline-tables-only -w -D_GNU_SOURCE '-DSTAVE_VERSION="0"' -Isrc -Iinclude \
         -I$(tree)/generated $(shell pkg-config --cflags $(packages)) \
         -fsanitize=address,undefined -fno-sanitize=pointer-overflow -fno-sanitize-recover=all
objects = $(patsubst %.c,build/fuzz/objects/%.o,$(wildcard $1))

build/fuzz/formats: $(call objects,src/formats/*.c src/formats/*/*.c src/formats/*/*/*.c)
build/fuzz/runs: $(call objects,src/store/reader.c src/model/*.c src/model/trace/*.c \
                                src/formats/pack/read.c src/formats/streams/source.c src/views/report_json.c)
build/fuzz/runs: linking := -Wl,--wrap=binary_open
build/fuzz/formats build/fuzz/runs: build/fuzz/%: tests/fuzz/%.c $(tree)/libstave-offline.a
	$(CC) $(flags) -fsanitize=fuzzer $(linking) $(filter-out %.a,$^) $(filter %.a,$^) -o $@ \
	    $(shell pkg-config --libs $(packages)) -lZydis -lm

build/fuzz/objects/%.o: %.c
	mkdir -p $(@D) && $(CC) $(flags) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

-include $(shell find build/fuzz/objects -name '*.d' 2>/dev/null)
