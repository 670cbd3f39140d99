#include "image/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"

/* Each reference to an earlier part of a name can double the text, so 300 bytes can stand for terabytes. */
enum { LONGEST_DEMANGLED = 256 << 10 };

struct demangling {
    struct text plain;
    jmp_buf too_long;
};

/* camlModule__name, in which "$xx" is a character in hexadecimal. */
static char *demangle_ocaml(const char *name)
{
    static const char prefix[] = "caml";
    if (!starts_with(name, prefix) || !isupper((unsigned char)name[strlen(prefix)]))
        return NULL;

    AUTO_TEXT struct text plain = {0};
    for (const char *at = name + strlen(prefix); *at;) {
        if (at[0] == '_' && at[1] == '_') {
            text_character(&plain, '.');
            at += 2;
        } else if (at[0] == '$' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            text_character(&plain, (char)strtol((const char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 3;
        } else {
            text_character(&plain, *at++);
        }
    }
    return string_copy(text_terminate(&plain));
}

static void take_piece(const char *piece, size_t size, void *context)
{
    struct demangling *demangling = context;
    if (demangling->plain.count + size > LONGEST_DEMANGLED)
        longjmp(demangling->too_long, 1); /* the library has no other way to stop */
    text_append(&demangling->plain, piece, size);
}

/* Rust's older names are also valid C++ ones, so it comes first. */
static bool demangle_into(struct demangling *demangling, const char *name)
{
    if (setjmp(demangling->too_long))
        return false;
    if (rust_demangle_callback(name, DMGL_AUTO, take_piece, demangling))
        return true;
    demangling->plain.count = 0;
    return cplus_demangle_v3_callback(name, DMGL_AUTO, take_piece, demangling);
}

char *demangle(const char *name)
{
    if (name[0] != '_')
        return demangle_ocaml(name);
    AUTO_FREE char *unversioned = memory_check(strndup(name, strcspn(name, "@")));
    struct demangling demangling = {0};
    char *plain =
        demangle_into(&demangling, unversioned) ? string_copy(text_terminate(&demangling.plain)) : NULL;
    text_deinit(&demangling.plain);
    return plain;
}
