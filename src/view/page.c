// The page: one file with its style and its script. Its policy lets it reach no other host, and
// lets no script turn a string into markup.
#include "view/view.h"

static const unsigned char script[] = {
#include "page_script.inc"
};

static const unsigned char style[] = {
#include "page_style.inc"
};

// An exported page travels alone, so it carries the terms of the library in its script.
static const unsigned char notice[] = {
#include "page_notice.inc"
};

void view_page(Buffer *out, const Buffer *replies) {
    buffer_append(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                       "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
                       "connect-src 'self'; base-uri 'none'; form-action 'none'; "
                       "require-trusted-types-for 'script'\">\n"
                       "<meta name=\"referrer\" content=\"no-referrer\">\n"
                       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                       "<link rel=\"icon\" href=\"data:,\">\n<title>heaptape</title>\n<style>");
    buffer_put(out, style, sizeof style);
    buffer_append(out, "</style>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n");
    if (replies) {
        buffer_append(out, "<script type=\"application/json\" id=\"replies\">");
        buffer_put(out, replies->bytes, replies->size);
        buffer_append(out, "</script>\n");
    }
    buffer_append(out, "<!-- The script includes d3-hierarchy.\n\n");
    buffer_put(out, notice, sizeof notice);
    buffer_append(out, "-->\n<script>");
    buffer_put(out, script, sizeof script);
    buffer_append(out, "</script>\n</body>\n</html>\n");
}
