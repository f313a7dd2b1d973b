// What scripts/linked/programs.mjs provides. It calls `_initialize`, and then `check` three times.
#pragma once
#include <stdint.h>

#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE
#endif
#define IMPORT(name) C_LINKAGE __attribute__((import_module("host"), import_name(#name)))
#define EXPORT(name) C_LINKAGE __attribute__((export_name(#name)))
#define NOINLINE __attribute__((noinline))
#define STARTUP __attribute__((constructor))

IMPORT(number) void show(int value);
IMPORT(text) void say(const char *text);
// Adds 100 to the integer at this address.
IMPORT(bump) void host_bump(int *address);

// Hides a value from the compiler.
#define OPAQUE(value) ({ __typeof__(value) volatile hidden = (value); hidden; })
