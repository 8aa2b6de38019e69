/* Filter files in Score-P's syntax. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "store/rules.h"

/* The bytes of a struct rules. */
typedef ARRAY(char) rule_list;

void rule_list_add(rule_list *list, enum rule_subject subject, bool excludes, unsigned line,
                   const char *pattern);

/* Adds the file's rules. An error names the file and the line. */
MUST_USE struct error *filter_file_read(const char *path, rule_list *list);
