#include "record/event/breakpoint.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/text.h"
#include "record/event/syntax.h"

#define PREFIX "mem:"

/* The length that this host's kernel wants for a breakpoint on an instruction. */
#if defined(__aarch64__)
enum { INSTRUCTION_LENGTH = HW_BREAKPOINT_LEN_4 };
#else
enum { INSTRUCTION_LENGTH = sizeof(long) };
#endif

bool event_is_breakpoint(const char *name)
{
    return starts_with(name, PREFIX);
}

/* Returns HW_BREAKPOINT_EMPTY for anything but a set of the letters r, w and x. */
static uint32_t parse_access(const char *letters)
{
    const uint32_t access = (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0U) |
                            (strchr(letters, 'w') ? HW_BREAKPOINT_W : 0U) |
                            (strchr(letters, 'x') ? HW_BREAKPOINT_X : 0U);
    return (size_t)__builtin_popcount(access) == strlen(letters) ? access : HW_BREAKPOINT_EMPTY;
}

bool event_breakpoint_parse(const char *name, struct perf_event_attr *attr, struct error *error)
{
    AUTO_FREE char *copy = string_copy(name + strlen(PREFIX));
    char *access_text = copy;
    char *length_text = strsep(&access_text, ":");
    const char *address_text = strsep(&length_text, "/");

    uint64_t address;
    if (!event_syntax_number(address_text, &address))
        return fail(error, "'%s' is no address: write a breakpoint as mem:0xADDRESS[/LENGTH][:rwx]",
                    address_text);
    const uint32_t access = access_text ? parse_access(access_text) : HW_BREAKPOINT_RW;
    if (access == HW_BREAKPOINT_EMPTY)
        return fail(error, "'%s' is no kind of access: use r, w, rw or x", access_text);
    uint64_t length = access == HW_BREAKPOINT_X ? INSTRUCTION_LENGTH : HW_BREAKPOINT_LEN_4;
    if (length_text && (!event_syntax_number(length_text, &length) || !length))
        return fail(error, "'%s' is no length in bytes", length_text);

    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_addr = address;
    attr->bp_type = access;
    attr->bp_len = length;
    attr->sample_period = 1;
    return true;
}
