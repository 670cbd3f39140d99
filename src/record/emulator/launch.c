#include "record/emulator/launch.h"

#include <unistd.h>

#include "base/file.h"

static void add(struct string_list *command, const char *word)
{
    ARRAY_PUSH(command, string_copy(word));
}

static bool is_static(const char *path)
{
    AUTO_EXECUTABLE struct executable emulator;
    return executable_read(&emulator, path, &(struct error){0}) && !emulator.loader;
}

/* conda-forge has its build under the second name. */
static bool add_emulator(const struct launch *launch, struct string_list *command, struct error *error)
{
    static const char *const prefixes[] = {"qemu-", "qemu-execve-"};
    const char *name = launch->program->target->name;
    fail(error, "cannot run %s without qemu-%s; install the package qemu-user", launch->path, name);
    for (size_t at = 0; at < COUNT_OF(prefixes); at++) {
        AUTO_FREE char *wanted = string_format("%s%s", prefixes[at], name);
        AUTO_FREE char *found = file_find_program(wanted, launch->settings->search_path, &(struct error){0});
        if (found && !is_static(found)) {
            add(command, found);
            return true;
        }
        if (found)
            fail(error,
                 "cannot record %s: %s is linked statically, so it loads no plugin; put first in PATH %sa "
                 "QEMU that is built with `configure --enable-plugins --target-list=%s-linux-user`",
                 launch->path, found,
                 strcmp(name, "aarch64") == 0 ? "conda-forge's qemu-execve-aarch64, or " : "", name);
    }
    return false;
}

/* QEMU splits an option at each comma that is not doubled. */
static void put_setting(struct text *option, const char *name, const char *value)
{
    text_format(option, "%s%s=", option->count ? "," : "", name);
    for (; *value; value++)
        text_repeat(option, *value, *value == ',' ? 2 : 1);
}

static void add_plugin(const struct launch *launch, struct string_list *command)
{
    AUTO_TEXT struct text option = {0};
    put_setting(&option, "file", launch->settings->plugin);
    put_setting(&option, "channel", launch->channel);
    put_setting(&option, "target", launch->program->target->name);
    put_setting(&option, "program", launch->path);
    add(command, "-plugin");
    add(command, text_terminate(&option));
}

/* A file of the right name is not enough: i386 and both kinds of SPARC share one. */
static bool suits(const char *path, const struct qemu_target *target)
{
    AUTO_EXECUTABLE struct executable found;
    return executable_read(&found, path, &(struct error){0}) && found.target == target;
}

static bool has_loader(const char *root, const struct executable *program)
{
    AUTO_FREE char *path = string_format("%s%s", root, program->loader);
    return suits(path, program->target);
}

/* The machine's own root comes before the cross tree, whose loader would otherwise be given the C library of
 * a multiarch installation, of another version. */
static char *choose_root(const struct launch *launch)
{
    const char *given = *launch->settings->sysroot ? launch->settings->sysroot : getenv("QEMU_LD_PREFIX");
    if (given && (!target_is_native(launch->program->target) || has_loader(given, launch->program)))
        return string_copy(given);
    if (has_loader("", launch->program))
        return string_copy("");
    if (strcmp(launch->program->loader, "/lib/ld-linux.so.3") == 0) /* Arm with soft floating point */
        return string_copy("/usr/arm-linux-gnueabi");
    return string_format("/usr/%s", launch->program->target->triplet);
}

static bool explain_missing_loader(const struct launch *launch, const char *root, struct error *error)
{
    const struct qemu_target *target = launch->program->target;
    const char *debian =
        strcmp(launch->program->loader, "/lib/ld-linux.so.3") == 0 ? "armel" : target->debian;
    return fail(
        error, "cannot run %s: its loader %s is not in %s; install the package libc6-%s%s-cross%s",
        launch->path, launch->program->loader, root, target->lib32_name ? target->lib32_name : "", debian,
        *launch->settings->sysroot ? " and drop --sysroot, or name another folder" : ", or give --sysroot");
}

static bool has_library(const char *root, const struct qemu_target *target, const char *name)
{
    static const char *const prefixes[] = {"", "/usr", "/usr/local"};
    AUTO_FREE char *multiarch = string_format("lib/%s", target->triplet);
    const char *const folders[] = {"lib", "lib32", "lib64", multiarch};
    for (size_t prefix = 0; prefix < COUNT_OF(prefixes); prefix++) {
        for (size_t folder = 0; folder < COUNT_OF(folders); folder++) {
            AUTO_FREE char *path = string_format("%s%s/%s/%s", root, prefixes[prefix], folders[folder], name);
            if (suits(path, target))
                return true;
        }
    }
    return false;
}

/* Debian has cross packages of the compiler's own libraries only. */
static void explain_missing_library(const struct launch *launch, const char *name, struct notices *notices)
{
    static const struct {
        const char *name;
        const char *package; /* what follows "lib" or "lib32" */
    } packages[] = {
        {"libatomic.so.1", "atomic1"}, {"libgcc_s.so.1", "gcc-s1"},   {"libgfortran.so.5", "gfortran5"},
        {"libgomp.so.1", "gomp1"},     {"libstdc++.so.6", "stdc++6"},
    };
    const struct qemu_target *target = launch->program->target;
    for (size_t at = 0; at < COUNT_OF(packages); at++) {
        if (strcmp(name, packages[at].name) == 0) {
            notice(notices, "%s needs %s; install the package lib%s%s-%s-cross, or give --sysroot",
                   launch->path, name, target->lib32_name ? "32" : "", packages[at].package, target->debian);
            return;
        }
    }
    notice(
        notices,
        "%s needs %s; install its package for %s, which `apt-file -a %s search %s` names, or give --sysroot",
        launch->path, name, target->debian, target->debian, name);
}

/* Only warns, because the loader has more ways to find a library. */
static void check_libraries(const struct launch *launch, const char *root, struct notices *notices)
{
    const struct qemu_target *target = launch->program->target;
    if (launch->program->has_search_path || getenv("LD_LIBRARY_PATH") || target_is_native(target))
        return;
    ARRAY_FOR_EACH (name, &launch->program->libraries)
        if (!strchr(*name, '/') && !has_library(root, target, *name) && !has_library("", target, *name))
            explain_missing_library(launch, *name, notices);
}

/* Adds the options that lead to the loader, up to that which takes the program's name. */
static bool add_loader(const struct launch *launch, struct string_list *command, struct notices *notices,
                       struct error *error)
{
    const struct executable *program = launch->program;
    AUTO_FREE char *root = choose_root(launch);
    AUTO_FREE char *lib32_name = string_format("%s/lib32/%s", root, basename(program->loader));
    add(command, "-L");
    add(command, *root ? root : "/");
    if (has_loader(root, program) || (program->loader[0] != '/' && suits(program->loader, program->target))) {
        add(command, "-0");
    } else if (suits(lib32_name, program->target)) { /* QEMU would not look there, so it runs as a program */
        add(command, lib32_name);
        add(command, "--argv0");
    } else {
        return explain_missing_loader(launch, root, error);
    }
    check_libraries(launch, root, notices);
    return true;
}

bool launch_command(const struct launch *launch, struct string_list *command, struct notices *notices,
                    struct error *error)
{
    if (!add_emulator(launch, command, error))
        return false;
    if (launch->channel)
        add_plugin(launch, command);
    if (!launch->program->loader)
        add(command, "-0");
    else if (!add_loader(launch, command, notices, error))
        return false;
    add(command, launch->arguments[0] ? launch->arguments[0] : "");
    ARRAY_PUSH(command, string_format("%s%s", strchr(launch->path, '/') && launch->path[0] != '-' ? "" : "./",
                                      launch->path));
    for (char *const *argument = launch->arguments; *argument && argument[1]; argument++)
        add(command, argument[1]);
    ARRAY_PUSH(command, NULL);
    return true;
}
