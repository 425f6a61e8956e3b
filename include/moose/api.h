/** @file
 * What every other header needs: linkage macros and the standard types. */
#ifndef MOOSE_API_H
#define MOOSE_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Marks a function that the library exports. */
#if defined(MOOSE_BUILDING_DLL)
#define MOOSE_API __declspec(dllexport)
#elif defined(__GNUC__) && defined(__cplusplus)
#define MOOSE_API extern "C" __attribute__((visibility("default")))
#elif defined(__GNUC__)
#define MOOSE_API __attribute__((visibility("default")))
#elif defined(__cplusplus)
#define MOOSE_API extern "C"
#else
#define MOOSE_API
#endif

#endif
