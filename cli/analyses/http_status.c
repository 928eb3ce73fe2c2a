#include "cli/analyses/http_status.h"

#include <stdlib.h>
#include <string.h>

#define HIGHEST_STATUS 999

/* Each name is followed by its number. */
static const char names[] =
    " Continue100 SwitchingProtocols101 Processing102 EarlyHints103 OK200 Created201 Accepted202"
    " NonAuthoritativeInformation203 NoContent204 ResetContent205 PartialContent206 MultiStatus207"
    " AlreadyReported208 IMUsed226 MultipleChoices300 Ambiguous300 MovedPermanently301 Moved301"
    " Found302 Redirect302 SeeOther303 RedirectMethod303 NotModified304 UseProxy305 Unused306"
    " TemporaryRedirect307 RedirectKeepVerb307 PermanentRedirect308 BadRequest400 Unauthorized401"
    " PaymentRequired402 Forbidden403 NotFound404 MethodNotAllowed405 NotAcceptable406"
    " ProxyAuthenticationRequired407 RequestTimeout408 Conflict409 Gone410 LengthRequired411"
    " PreconditionFailed412 RequestEntityTooLarge413 RequestUriTooLong414 UnsupportedMediaType415"
    " RequestedRangeNotSatisfiable416 ExpectationFailed417 MisdirectedRequest421"
    " UnprocessableEntity422 UnprocessableContent422 Locked423 FailedDependency424"
    " UpgradeRequired426 PreconditionRequired428 TooManyRequests429 RequestHeaderFieldsTooLarge431"
    " UnavailableForLegalReasons451 InternalServerError500 NotImplemented501 BadGateway502"
    " ServiceUnavailable503 GatewayTimeout504 HttpVersionNotSupported505 VariantAlsoNegotiates506"
    " InsufficientStorage507 LoopDetected508 NotExtended510 NetworkAuthenticationRequired511";

int32_t http_status_parse(const char *text)
{
    long status = strtol(text, NULL, 10);
    for (const char *at = names + 1; status == 0 && text[0] && (at = strstr(at, text)); at++)
        status = at[-1] == ' ' ? strtol(at + strlen(text), NULL, 10) : 0;
    return status > 0 && status <= HIGHEST_STATUS ? (int32_t)status : 0;
}
