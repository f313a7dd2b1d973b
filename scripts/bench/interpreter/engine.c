// A reactor around QuickJS. Its snapshot entry starts the engine and runs /app/script.js.
#include <stdio.h>
#include <stdlib.h>

#include "quickjs.h"

#define EXPORT(name) __attribute__((export_name(name)))

static JSContext *context;

static JSValue evaluate(const char *code, size_t length) {
  JSValue result = JS_Eval(context, code, length, "script.js", JS_EVAL_TYPE_GLOBAL);
  if (JS_IsException(result)) abort();
  return result;
}

EXPORT("wizer-initialize") void initialize(void) {
  static char script[1 << 16];
  FILE *file = fopen("/app/script.js", "r");
  if (!file) abort();
  size_t length = fread(script, 1, sizeof script - 1, file);
  fclose(file);
  context = JS_NewContext(JS_NewRuntime());
  JS_FreeValue(context, evaluate(script, length));
}

EXPORT("answer") const char *answer(int question) {
  char code[32];
  return JS_ToCString(context, evaluate(code, snprintf(code, sizeof code, "answer(%d)", question)));
}
