/* The layout of a run's data files; docs/format.md describes every byte.
 *
 * A file is a header and chunks. Each chunk belongs to a stream, which has one writer, and holds
 * records. A stream's first record says what it is: a launch, a process, a location or a channel.
 * Released layouts are fixed: add record types, or fields at the end of a fixed-size record. */
#pragma once

#include "store/layout/channel.h"
#include "store/layout/communicators.h"
#include "store/layout/file.h"
#include "store/layout/location.h"
#include "store/layout/names.h"
#include "store/layout/process.h"
#include "store/layout/resources.h"
