// A scenario is an export that returns 0, or the line of the first check that failed.

#define EXPORT(name) __attribute__((export_name(#name))) name
#define SCENARIO(name) __attribute__((export_name("scenario " #name))) int scenario_##name(void)
#define CHECK(condition) \
  if (!(condition)) return __LINE__
#define NOINLINE __attribute__((noinline))
#define IMPORT(name) __attribute__((import_module("test"), import_name(#name))) name
