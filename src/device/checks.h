/* What checked mode looks for. A set that is not empty includes the bounds. */
#ifndef TW_DEVICE_CHECKS_H
#define TW_DEVICE_CHECKS_H

typedef enum tw_check {
    TW_CHECK_BOUNDS = 1 << 0, /* with wrapped offsets and assertions */
    TW_CHECK_RACES = 1 << 1,  /* a GPU's code ignores it */
    TW_CHECK_NAN = 1 << 2,
    TW_CHECK_LOADED_NAN = 1 << 3, /* only beside TW_CHECK_NAN */
    TW_USUAL_CHECKS = TW_CHECK_BOUNDS | TW_CHECK_RACES,
    TW_ALL_CHECKS = TW_USUAL_CHECKS | TW_CHECK_NAN | TW_CHECK_LOADED_NAN
} tw_check;

#endif
