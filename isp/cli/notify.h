#ifndef HUSH_CLI_NOTIFY_H
#define HUSH_CLI_NOTIFY_H

/* Tells systemd a state such as "READY=1", if it is listening. Never waits. */
void cli_notify(const char *state);

#endif
