#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "library/lazy.h"
#include "view/browser/restore.h"

const struct command *const commands[] = {
    &record_command,       &report_command, &annotate_command,   &top_command,     &script_command,
    &flame_command,        &export_command, &diff_command,       &archive_command, &evlist_command,
    &buildid_list_command, &import_command, &inject_command,     &stat_command,    &list_command,
    &test_command,         &manual_command, &completion_command, &version_command,
};
const size_t command_count = COUNT_OF(commands);

static void print_overview(void)
{
    puts("usage: bough COMMAND [OPTIONS]\n\n" BOUGH_SUMMARY ".\n");
    for (size_t at = 0; at < COUNT_OF(commands); at++)
        printf("  %-14s%s\n", commands[at]->name, commands[at]->summary);
    puts("\nExample:\n  " BOUGH_EXAMPLE "\n\n`bough COMMAND --help` lists a "
         "command's options.");
}

static void print_help(const struct command *command)
{
    printf("usage: bough %s [OPTIONS]%s%s\n\n%s.\n\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    options_print_help(command->options);
    printf("\nExample:\n  %s\n", command->example);
}

const struct command *command_find(const char *name)
{
    if (strcmp(name, "--version") == 0 || strcmp(name, "-v") == 0)
        return &version_command;
    for (size_t at = 0; at < COUNT_OF(commands); at++)
        if (strcmp(name, commands[at]->name) == 0)
            return commands[at];
    return NULL;
}

static int run(const struct command *command, char **arguments)
{
    struct outcome outcome = {0};
    bool wants_help = false;
    char **operands = command->runs_operands
                          ? options_parse(command->options, arguments, &wants_help, &outcome.error)
                          : options_parse_anywhere(command->options, arguments, &wants_help, &outcome.error);
    if (wants_help) {
        print_help(command);
        return 0;
    }
    if (operands && *operands && !command->operands) {
        fail(&outcome.error, "unexpected argument '%s'", *operands);
        operands = NULL;
    }
    if (!operands) {
        fail_in_context(&outcome.error, "%s", command->name);
        terminal_say(outcome.error.message);
        return EXIT_USAGE;
    }

    outcome.notices = notices_create();
    const bool succeeded = command->run(operands, &outcome);
    terminal_flush_notices(outcome.notices);
    notices_destroy(outcome.notices);
    if (!succeeded)
        terminal_say(outcome.error.message);
    return succeeded || outcome.exit_status ? outcome.exit_status : EXIT_FAILURE;
}

static void exit_at_once(const char *message)
{
    restore_terminal();
    fprintf(stderr, "bough: %s\n", message);
    _exit(EXIT_FAILURE);
}

static void exit_for_memory(void)
{
    exit_at_once("out of memory");
}

/* Recordings and binaries are mapped, and touching a page that has since been cut off raises SIGBUS. */
static void exit_for_bus_error(int number)
{
    (void)number;
    static const char message[] =
        "bough: an input file shrank or became unreadable while it was being read\n";
    const ssize_t ignored = write(STDERR_FILENO, message, sizeof message - 1);
    (void)ignored;
    _exit(EXIT_FAILURE);
}

/* Or a file would get the number of a closed stream, and messages would land in it. These take no writes, and
 * a recorded command finds them closed. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

int main(int count, char **arguments)
{
    occupy_closed_streams();
    memory_on_exhaustion(exit_for_memory);
    library_on_absence(exit_at_once);
    signal(SIGBUS, exit_for_bus_error);

    const bool wants_help = count < 2 || strcmp(arguments[1], "help") == 0 ||
                            strcmp(arguments[1], "--help") == 0 || strcmp(arguments[1], "-h") == 0;
    if (wants_help && count < 3) {
        print_overview();
        return count < 2 ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    const char *name = arguments[wants_help ? 2 : 1];
    const struct command *command = command_find(name);
    if (!command) {
        AUTO_FREE char *message = string_format("'%s' is not a command; see `bough --help`", name);
        terminal_say(message);
        return EXIT_FAILURE;
    }
    if (!wants_help)
        return run(command, arguments + 2);
    print_help(command);
    return EXIT_SUCCESS;
}
