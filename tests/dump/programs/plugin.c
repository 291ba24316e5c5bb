void plugin_store(volatile int *place) {
    *place = 1;
}
