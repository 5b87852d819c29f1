#include "base/unicode.h"

#include <string.h>

#include <utf8proc.h>

bool next_character(const char **text, struct character *character)
{
    if (!*text || !**text)
        return false;
    utf8proc_int32_t code = 0;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*text,
                                               (utf8proc_ssize_t)strnlen(*text, 4), &code);
    *character = length > 0 ? (struct character){(uint32_t)code, *text, (size_t)length}
                            : (struct character){REPLACEMENT_CHARACTER, "\xef\xbf\xbd", 3};
    *text += length > 0 ? length : 1;
    return true;
}

size_t character_width(uint32_t code)
{
    return is_control_character(code) ? 1 : (size_t)utf8proc_charwidth((utf8proc_int32_t)code);
}

uint32_t composed_character(uint32_t letter, uint32_t accent)
{
    utf8proc_int32_t pair[] = {(utf8proc_int32_t)letter, (utf8proc_int32_t)accent};
    return utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE) == 1 ? (uint32_t)pair[0] : 0;
}

char *put_character(char *out, uint32_t code)
{
    return out + utf8proc_encode_char((utf8proc_int32_t)code, (utf8proc_uint8_t *)out);
}
