#include "cli/completion.h"

#include "cli/commands.h"
#include "launch/collector.h"
#include "model/gpu.h"

#include <ctype.h>

/* Reads the words before the cursor, to learn whether it is at an option's value or past the program. */
static const char bash_function[] =
    "_warpsight() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} options valued takes_program choices awaiting i\n"
    "    COMPREPLY=()\n"
    "    if ((COMP_CWORD == 1)); then\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$(_warpsight_choices help) --help --version\" -- "
    "\"$word\")\n"
    "        return\n"
    "    fi\n"
    "    _warpsight_options \"${COMP_WORDS[1]}\"\n"
    "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "        if [[ $awaiting ]]; then\n"
    "            [[ ${COMP_WORDS[i]} == = ]] || awaiting=\n"
    "        elif [[ \" $valued \" == *\" ${COMP_WORDS[i]} \"* ]]; then\n"
    "            awaiting=${COMP_WORDS[i]}\n"
    "        elif [[ ${COMP_WORDS[i]} == -- || ($takes_program && ${COMP_WORDS[i]} != -*) ]]; then\n"
    "            return\n"
    "        fi\n"
    "    done\n"
    "    if [[ ! $awaiting && $word == -* ]]; then\n"
    "        choices=\"$options --help\"\n"
    "    else\n"
    "        choices=$(_warpsight_choices \"${awaiting:-${COMP_WORDS[1]}}\")\n"
    "    fi\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"${word#=}\")\n"
    "}\n\n"
    "complete -o default -F _warpsight warpsight\n";

static const char *const words_with_choices[] = {"--gpu", "--via", "gpus", "help"};

/* As one word of a shell: --gpu ignores case and dashes. */
static const char *gpu_word(struct arena *arena, const struct gpu *gpu)
{
    char *word = arena_copy(arena, span_of(gpu->name));
    for (char *at = word; *at; at++)
        *at = *at == ' ' ? '-' : (char)tolower((unsigned char)*at);
    return word;
}

/* What may follow an option or a command, parted by spaces; "" when that is no list. */
static const char *choices_after(struct arena *arena, const char *word)
{
    const char *list = "";
    if (strcmp(word, "--gpu") == 0 || strcmp(word, "gpus") == 0)
        for (size_t i = 0; i < gpu_catalogue_count; i++)
            list = arena_printf(arena, "%s %s", list, gpu_word(arena, &gpu_catalogue[i]));
    if (strcmp(word, "--via") == 0)
        for (size_t i = 0; i <= gpu_collectors.count; i++)
            list =
                arena_printf(arena, "%s %s", list,
                             (i < gpu_collectors.count ? gpu_collectors.items[i] : &collector_emulate)->name);
    if (strcmp(word, "help") == 0)
        for (int i = 0; i < COMMAND_COUNT; i++)
            list = arena_printf(arena, "%s %s", list, commands[i]->name);
    return *list ? list + 1 : list;
}

void completion_print_bash(FILE *stream, struct arena *arena)
{
    fputs("# Made by `warpsight help --bash`.\n\n_warpsight_choices() {\n    case $1 in\n", stream);
    for (size_t i = 0; i < sizeof words_with_choices / sizeof *words_with_choices; i++)
        fprintf(stream, "    %s) echo '%s' ;;\n", words_with_choices[i],
                choices_after(arena, words_with_choices[i]));
    fputs("    esac\n}\n\n_warpsight_options() {\n    case $1 in\n", stream);
    for (int i = 0; i < COMMAND_COUNT; i++) {
        const char *options = "", *valued = "";
        for (const struct argp_option *option = command_options(arena, commands[i]); option->name; option++) {
            options = arena_printf(arena, "%s --%s", options, option->name);
            if (option_needs_value(option))
                valued = arena_printf(arena, "%s --%s", valued, option->name);
            if (option_needs_value(option) && option->key < 128)
                valued = arena_printf(arena, "%s -%c", valued, option->key);
        }
        fprintf(stream, "    %s) options='%s' valued='%s' takes_program=%s ;;\n", commands[i]->name, options,
                valued, commands[i]->takes_program ? "yes" : "");
    }
    fprintf(stream, "    esac\n}\n\n%s", bash_function);
}

/* For a description between single quotes, in which _arguments gives brackets and colons a meaning. */
static void put_zsh_text(FILE *stream, const char *text)
{
    for (; *text; text++)
        fprintf(stream, *text == '\'' ? "'\\'%c" : strchr("[]:\\", *text) ? "\\%c" : "%c", *text);
}

static void put_zsh_action(FILE *stream, const char *choices, bool takes_files)
{
    if (*choices && takes_files)
        fprintf(stream, "{compadd %s || _files}", choices);
    else if (*choices)
        fprintf(stream, "(%s)", choices);
    else
        fputs(takes_files ? "_files" : " ", stream);
}

static void put_zsh_option(FILE *stream, struct arena *arena, const struct argp_option *option,
                           const char *form)
{
    fprintf(stream, "        '*%s[", form);
    put_zsh_text(stream, option->doc);
    fputc(']', stream);
    if (option->arg) {
        fputs(option_needs_value(option) ? ":" : "::", stream);
        put_zsh_text(stream, option->arg);
        fputc(':', stream);
        put_zsh_action(stream, choices_after(arena, arena_printf(arena, "--%s", option->name)),
                       (strstr(option->arg, "FILE") || strstr(option->arg, "PAGE")));
    }
    fputs("' \\\n", stream);
}

static void put_zsh_command(FILE *stream, struct arena *arena, const struct command *command)
{
    fprintf(stream, "%s)\n    _arguments -S %s\\\n", command->name, command->takes_program ? "-A '-*' " : "");
    for (const struct argp_option *option = command_options(arena, command); option->name; option++) {
        const char *joint = option_needs_value(option) ? "=" : option->arg ? "=-" : "";
        put_zsh_option(stream, arena, option, arena_printf(arena, "--%s%s", option->name, joint));
        if (option->key < 128)
            put_zsh_option(stream, arena, option,
                           arena_printf(arena, "-%c%s", option->key, option->arg ? "+" : ""));
    }
    fputs("        '--help[Describe this command]' '*:argument:", stream);
    put_zsh_action(stream, choices_after(arena, command->name), command != &command_help);
    fputs("'\n    ;;\n", stream);
}

void completion_print_zsh(FILE *stream, struct arena *arena)
{
    fputs("#compdef warpsight\n# Made by `warpsight help --zsh`.\n\nif ((CURRENT == 2)); then\n    local -a "
          "known=(\n",
          stream);
    for (int i = 0; i < COMMAND_COUNT; i++) {
        fprintf(stream, "        '%s:", commands[i]->name);
        put_zsh_text(stream, commands[i]->purpose);
        fputs("'\n", stream);
    }
    fputs("    )\n    _describe command known\n    return\nfi\n\nshift words\n((CURRENT--))\ncase $words[1] "
          "in\n",
          stream);
    for (int i = 0; i < COMMAND_COUNT; i++)
        put_zsh_command(stream, arena, commands[i]);
    fputs("esac\n", stream);
}
