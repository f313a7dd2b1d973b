#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 100000 };

static int compare(const void *left, const void *right) {
  uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
  return (a > b) - (a < b);
}

__attribute__((export_name("run"))) uint32_t run(void) {
  uint32_t *values = malloc(COUNT * sizeof *values), hash = 1;
  for (int i = 0; i < COUNT; i++) values[i] = hash = hash * 1664525 + 1013904223;
  qsort(values, COUNT, sizeof *values, compare);
  for (int i = 0; i < COUNT; i++) {
    char text[64];
    int length = snprintf(text, sizeof text, "%.6f", sin(values[i]) * log(values[i] + 1.0));
    for (int at = 0; at < length; at++) hash = (hash ^ text[at]) * 16777619;
    hash += (int32_t)(strtod(text, NULL) * 1000);
  }
  free(values);
  return hash;
}
