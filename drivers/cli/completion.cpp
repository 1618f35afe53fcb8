#include "drivers/cli/completion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <string_view>

#include "config/message.hpp"
#include "drivers/cli/manual.hpp"

namespace startile::detail {
namespace {

/// What a shell can offer for an option's value or for an operand.
struct Offer {
  enum Kind { nothing, words, files, folders } kind = nothing;
  std::string choices{};  // separated by spaces
};

/// The a, b and c of "why: a, b (default) or c". Other sentences offer nothing.
Offer listed_names(std::string_view help) {
  if (const std::size_t colon = help.rfind(": "); colon != std::string_view::npos) help.remove_prefix(colon + 2);
  std::string list(help);
  if (const std::size_t last = list.rfind(" or "); last != std::string::npos) list.replace(last, 4, ", ");
  std::vector<std::string> names;
  std::istringstream items(list);
  for (std::string item; std::getline(items >> std::ws, item, ',');) {
    names.push_back(item.substr(0, item.find(" (")));
    if (names.back().find(' ') != std::string::npos) return {};
  }
  return {Offer::words, fmt::format("{}", fmt::join(names, " "))};
}

Offer value_offer(const OptionSpec& spec) {
  if (spec.value == "NAME") return listed_names(spec.help);
  if (spec.value.find('|') != std::string::npos) {
    std::string words = spec.value;
    std::replace(words.begin(), words.end(), '|', ' ');
    return {Offer::words, words};
  }
  if (spec.value == "DIR") return {Offer::folders};
  return {spec.value == "FILE" || spec.value == "LIB" || spec.value == "C0" ? Offer::files : Offer::nothing};
}

Offer operand_offer(const Command& command) {
  if (command.operands.empty()) return {};
  return {command.operands[0] == "DIR" ? Offer::folders : Offer::files};
}

std::vector<OptionSpec> options_with_help(const Command& command) {
  std::vector<OptionSpec> options = command.options;
  options.push_back({"help,h", "", "list the options"});
  return options;
}

std::string with_backslashes(std::string_view text, std::string_view before) {
  std::string escaped;
  for (const char c : text) {
    if (before.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

/// One word that bash and zsh take literally.
std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

// Bash

constexpr auto bash_head = R"(# Completion of startile for bash, written by 'startile --completion bash'.
_startile_offer() { mapfile -t COMPREPLY < <(compgen "$@" -- "$word"); }

_startile_offer_paths() {
  compopt -o filenames 2>/dev/null
  _startile_offer "$1"
}

_startile() {
  local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} command=
  ((COMP_CWORD == 1)) || command=${COMP_WORDS[1]}
  # Bash cuts --type=f32 into three words.
  if [[ $word == = ]]; then
    word=
  elif [[ $option == = ]]; then
    option=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  COMPREPLY=()
  case $command in
)";

std::string bash_offer(const Offer& offer) {
  if (offer.kind == Offer::words) return "_startile_offer -W " + shell_word(offer.choices);
  if (offer.kind == Offer::nothing) return ":";
  return offer.kind == Offer::files ? "_startile_offer_paths -f" : "_startile_offer_paths -d";
}

std::string bash_case(const std::string& pattern, const std::vector<OptionSpec>& options, const Offer& operands) {
  std::string text = fmt::format("    {})\n      case $option:$word in\n", pattern);
  std::vector<std::string> names;
  for (const OptionSpec& spec : options) {
    names.push_back("--" + long_name(spec));
    if (spec.value.empty()) continue;
    text += fmt::format("        {}:*) {} ;;\n", fmt::join(spellings_of(spec), ":* | "), bash_offer(value_offer(spec)));
  }
  return text + fmt::format("        *:-*) _startile_offer -W '{}' ;;\n        *) {} ;;\n      esac ;;\n",
                            fmt::join(names, " "), bash_offer(operands));
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string script = bash_head;
  std::vector<std::string> names;
  for (const Command& command : commands) {
    names.push_back(command.name);
    script += bash_case(command.name, options_with_help(command), operand_offer(command));
  }
  script += bash_case("'' | help | --completion", program_options(),
                      {Offer::words, fmt::format("{}", fmt::join(names, " "))});
  return script + "  esac\n}\ncomplete -F _startile startile\n";
}

// Zsh

std::string zsh_offer(const Offer& offer) {
  if (offer.kind == Offer::words) return "(" + offer.choices + ")";
  if (offer.kind == Offer::nothing) return " ";
  return offer.kind == Offer::files ? "_files" : "_files -/";
}

/// The continuation lines of a call of _arguments. Any option may be given again.
std::string zsh_options(const std::vector<OptionSpec>& options) {
  std::string text;
  for (const OptionSpec& spec : options) {
    const std::string help = with_backslashes(spec.help, "[]\\");
    for (const std::string& name : spellings_of(spec)) {
      const std::string entry = spec.value.empty()
                                    ? fmt::format("*{}[{}]", name, help)
                                    : fmt::format("*{}{}[{}]:{}:{}", name, name.starts_with("--") ? '=' : '+', help,
                                                  with_backslashes(spec.value, ":"), zsh_offer(value_offer(spec)));
      text += " \\\n    " + shell_word(entry);
    }
  }
  return text;
}

std::string zsh_script(const std::vector<Command>& commands) {
  std::string summaries;
  std::string cases;
  for (const Command& command : commands) {
    summaries += "  " + shell_word(command.name + ":" + headline_of(command)) + "\n";
    cases += fmt::format("  {}) _arguments{} \\\n    '*:operand:{}' ;;\n", command.name,
                         zsh_options(options_with_help(command)), zsh_offer(operand_offer(command)));
  }
  return fmt::format(R"(#compdef startile
# Completion of startile for zsh, written by 'startile --completion zsh'.
local -a summaries=(
{})
if ((CURRENT == 2)) || [[ $words[2] == -* ]]; then
  _arguments{} \
    '1:command:{{_describe command summaries}}'
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     summaries, zsh_options(program_options()), cases);
}

// Fish

std::string fish_word(std::string_view text) { return "'" + with_backslashes(text, "'\\") + "'"; }

std::string fish_offer(const Offer& offer) {
  if (offer.kind == Offer::words) return "-f -a " + fish_word(offer.choices);
  if (offer.kind == Offer::nothing) return "-f";
  return offer.kind == Offer::files ? "-F" : "-f -a '(__fish_complete_directories)'";
}

std::string fish_options(const std::string& start, const std::vector<OptionSpec>& options) {
  std::string text;
  for (const OptionSpec& spec : options) {
    text += start;
    for (const std::string& name : spellings_of(spec)) {
      text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    if (!spec.value.empty()) text += " -r " + fish_offer(value_offer(spec));
    text += " -d " + fish_word(spec.help) + "\n";
  }
  return text;
}

std::string fish_script(const std::vector<Command>& commands) {
  const std::string at_first = "complete -c startile -n __fish_use_subcommand";
  std::string script = "# Completion of startile for fish, written by 'startile --completion fish'.\n";
  script += fish_options(at_first, program_options());
  for (const Command& command : commands) {
    const std::string within = fmt::format("complete -c startile -n '__fish_seen_subcommand_from {}'", command.name);
    script += fmt::format("{} -f -a {} -d {}\n", at_first, command.name, fish_word(headline_of(command)));
    // Fish offers files unless told otherwise, and -F here would force them on every option's value too.
    const Offer operands = operand_offer(command);
    if (operands.kind != Offer::files) script += fmt::format("{} {}\n", within, fish_offer(operands));
    script += fish_options(within, options_with_help(command));
  }
  return script;
}

}  // namespace

std::string completion_script(const std::vector<Command>& commands, const std::string& shell) {
  if (shell == "bash") return bash_script(commands);
  if (shell == "zsh") return zsh_script(commands);
  if (shell == "fish") return fish_script(commands);
  refuse("there is no completion for {}; there is for bash, zsh and fish", quote(shell));
}

}  // namespace startile::detail
