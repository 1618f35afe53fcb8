// A plug-in for another version of the interface, which calls a function that this one lacks.
extern "C" {
extern const int startile_plugin_version = 99;
void startile_not_there();
void startile_plugin_start() { startile_not_there(); }
}
