// The commands, their options and their values, as each shell's template wants them.
#pragma once

// Each prints on standard output.
void completion_print_bash(void);
void completion_print_zsh(void);
void completion_print_fish(void);
