/* Reads the times that users give to --since and --until. */
#include "cli/parse_time.h"

#include "base/clock.h"
#include "base/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LAST_SECOND INT64_C(9000000000) /* This is in 2255. Later times overflow as nanoseconds. */
#define DAY_S 86400

static const char *read_fraction(const char *text, struct typed_time *typed) {
    int64_t unit_ns = NS_PER_S;
    if ((text[0] == '.' || text[0] == ',') && isdigit((unsigned char)text[1]))
        for (text++; isdigit((unsigned char)*text); text++)
            if (unit_ns > 1)
                typed->ns += (*text - '0') * (unit_ns /= 10);
    typed->span_ns = unit_ns - 1;
    return text;
}

/* The next two return the text after what they read, or NULL if it isn't there. */
static const char *read_clock(const char *text, struct tm *time, struct typed_time *typed) {
    text = strptime(text, "%H:%M", time);
    typed->span_ns = 60 * NS_PER_S - 1;
    if (text == NULL || *text != ':')
        return text;
    text = strptime(text, ":%S", time);
    return text != NULL ? read_fraction(text, typed) : NULL;
}

static const char *read_zone(const char *text, struct typed_time *typed) {
    text += strspn(text, " ");
    typed->zoned = *text != '\0';
    if (!typed->zoned || strcasecmp(text, "UTC") == 0 || strcasecmp(text, "Z") == 0)
        return "";
    struct tm zone = {0};
    text = strptime(text, "%z", &zone);
    typed->offset_s = (int32_t)zone.tm_gmtoff;
    return text;
}

static int64_t seconds_of(struct tm time, const struct typed_time *typed) {
    time.tm_isdst = -1;
    return typed->zoned ? timegm(&time) - typed->offset_s : mktime(&time);
}

static bool add_seconds(struct typed_time *typed, int64_t seconds) {
    if (seconds < -LAST_SECOND || seconds > LAST_SECOND)
        return false;
    typed->ns += seconds * NS_PER_S;
    return true;
}

static bool read_calendar(const char *text, struct typed_time *typed) {
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &time);
    typed->dated = rest != NULL;
    if (!typed->dated) {
        time = (struct tm){0};
        rest = read_clock(text, &time, typed);
    } else if (*rest == '\0') {
        typed->span_ns = DAY_S * NS_PER_S - 1;
    } else {
        rest = read_clock(rest + strspn(rest, "Tt "), &time, typed);
    }
    rest = rest != NULL ? read_zone(rest, typed) : NULL;
    if (rest == NULL || *rest != '\0')
        return false;
    if (!typed->dated)
        return add_seconds(typed, time.tm_hour * 3600 + time.tm_min * 60 + time.tm_sec);
    struct tm normal = {.tm_year = time.tm_year, .tm_mon = time.tm_mon, .tm_mday = time.tm_mday};
    timegm(&normal);
    return normal.tm_mday == time.tm_mday && add_seconds(typed, seconds_of(time, typed));
}

static bool read_epoch(const char *text, struct typed_time *typed) {
    char *rest = NULL;
    const int64_t seconds = strtoll(text, &rest, 10);
    return isdigit((unsigned char)*text) && *read_fraction(rest, typed) == '\0' && add_seconds(typed, seconds);
}

/* A bare number is refused: it could be an hour, a year or seconds. */
static bool read_age(char *text, struct typed_time *typed) {
    const size_t bytes = strlen(text);
    if (bytes > 3 && strcasecmp(text + bytes - 3, "ago") == 0)
        text[bytes - 3] = '\0';
    text += *text == '-';
    struct problem ignored;
    int64_t age_ns = 0;
    const bool has_unit = text[strspn(text, "0123456789. ")] != '\0';
    if (strcasecmp(text, "now") != 0 &&
        !(isdigit((unsigned char)*text) && has_unit && parse_duration(text, &age_ns, &ignored)))
        return false;
    *typed = (struct typed_time){.dated = true, .ns = clock_wall_ns() - age_ns};
    return true;
}

bool parse_time(const char *text, struct typed_time *typed, struct problem *problem) {
    char copy[80];
    size_t bytes = (size_t)snprintf(copy, sizeof copy, "%s", text + strspn(text, " \t"));
    *typed = (struct typed_time){.dated = true};
    if (bytes < sizeof copy) {
        while (bytes > 0 && isspace((unsigned char)copy[bytes - 1]))
            copy[--bytes] = '\0';
        if (copy[0] == '@' ? read_epoch(copy + 1, typed) : read_calendar(copy, typed) || read_age(copy, typed))
            return true;
    }
    return problem_set(problem, "expected a time such as 12:00:03, 2026-03-01 12:00 or @1772366403, or an age such as "
                                "30s or 5min");
}

int64_t typed_time_resolve(const struct typed_time *typed, int64_t first_ns, int64_t last_ns) {
    if (typed->dated)
        return typed->ns;
    const time_t last_s = last_ns / NS_PER_S;
    struct tm day;
    gmtime_r(&last_s, &day);
    int64_t best_ns = 0, best_distance_ns = INT64_MAX;
    for (int shift = -2; shift <= 2; shift++) {
        const int second = (int)(typed->ns / NS_PER_S);
        const struct tm time = {.tm_year = day.tm_year,
                                .tm_mon = day.tm_mon,
                                .tm_mday = day.tm_mday + shift,
                                .tm_hour = second / 3600,
                                .tm_min = second / 60 % 60,
                                .tm_sec = second % 60};
        const int64_t ns = seconds_of(time, typed) * NS_PER_S + typed->ns % NS_PER_S;
        const int64_t distance_ns = ns < first_ns ? first_ns - ns : ns > last_ns ? ns - last_ns : 0;
        if (distance_ns <= best_distance_ns) {
            best_ns = ns;
            best_distance_ns = distance_ns;
        }
    }
    return best_ns;
}
