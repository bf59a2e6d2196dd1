// Declares a function that src/c supplies. A change to any of them is a new manifest version.
#define HOST(name) __attribute__((import_module("sgen"), import_name(name)))
