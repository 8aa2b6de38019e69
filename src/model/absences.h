/* Says which ranks and nodes a run lacks, and tells those that were left out on purpose. */
#pragma once

#include "model/stored.h"

void stored_explain_absences(struct stored_run *stored);

typedef ARRAY(const char *) host_list;
#define AUTO_HOSTS AUTO_FREE host_list

/* Sorts them, and names the first few. Null for none; the caller frees the result. */
char *hosts_text(host_list *hosts);
