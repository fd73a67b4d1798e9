#include "policies/callers/header_roles.hpp"
#include "policies/callers/jwt.hpp"
#include "policies/callers/path_secrets.hpp"
#include "tests/support/tokens.hpp"
#include "tests/unit/checks.hpp"
#include "text/strings.hpp"

namespace backstop::test {
namespace {

TEST(Base64, ReadsEitherAlphabetPaddedOrNot) {
  EXPECT_EQ(to_base64("\xfb\xff"), "+/8=");
  for (const auto* text : {"+/8=", "-_8", "-_8="}) EXPECT_EQ(from_base64(text), "\xfb\xff");
  EXPECT_EQ(from_base64("a b!"), "");
}

TEST(Jwt, IsFoundWhereverAValueHoldsOne) {
  for (const std::string lead : {"", "Bearer ", "theme=dark; session=", "Token token=\""})
    EXPECT_EQ(find_jwt(lead + jwt() + "; more"), jwt()) << lead;
  for (const auto* value : {"", "Bearer ya29.a0.b", "OpenAI/Python 2.29.0", "e30.e30.e30", "..."})
    EXPECT_EQ(find_jwt(value), "") << value;
}

TEST(Jwt, StandsForItsIssuerSubjectAudienceAndTenant) {
  const std::string ann = subject_of(jwt(R"("iss":"i","sub":"ann","aud":["a","b"],"org_id":"x","exp":1)"));
  EXPECT_EQ(subject_of(jwt(R"("exp":2,"org_id":"x","aud":["b","a"],"sub":"ann","iss":"i","sid":"s")", 2)), ann);
  for (const auto* other :
       {R"("iss":"j","sub":"ann","aud":["a","b"],"org_id":"x")",
        R"("iss":"i","sub":"bob","aud":["a","b"],"org_id":"x")", R"("iss":"i","sub":"ann","aud":["a"],"org_id":"x")",
        R"("iss":"i","sub":"ann","aud":["a","b"],"org_id":"y")"})
    EXPECT_NE(subject_of(jwt(other)), ann) << other;
  EXPECT_EQ(subject_of(jwt(R"("iss":"i")")), "");
}

TEST(HeaderRoles, ATenantIsKnownByTheEndOfItsName) {
  for (const auto name :
       split("X-Tenant-ID,tenantId,org_id,anthropic-workspace-id,x-forwarded-user,x-organisation", ','))
    EXPECT_TRUE(names_tenant(name)) << name;
  for (const auto name : split("user-agent,x-request-id,id,x-project-version", ','))
    EXPECT_FALSE(names_tenant(name)) << name;
}

TEST(HeaderRoles, OnlyWhatIsKnownToVaryDoes) {
  for (const auto name :
       split("Traceparent,X-Forwarded-For,x-amz-date,x-b3-spanid,x-ot-span-context,x-dynatrace,DPoP", ','))
    EXPECT_TRUE(varies_between_sends(name)) << name;
  for (const auto name :
       split("x-shop,accept,x-mandate,x-candidate-id,x-spanner-db,X-Forwarded-Email,x-forwarded-client-cert", ','))
    EXPECT_FALSE(varies_between_sends(name)) << name;
}

TEST(PathSecrets, WhatLooksRandomIsCutToItsStart) {
  EXPECT_EQ(without_secrets("/hooks/T01/q7zk2lw9xv4tb8nc1rm6/x"), "/hooks/T01/q7zk.../x");
  EXPECT_EQ(without_secrets("/v1/batches/batch_67a1b2c3d4e5f60718293a4b"), "/v1/batches/batch_67a1...");
  EXPECT_EQ(without_secrets("/bot12345:AAHdqTcvCH1vGWJxf-SeofSAs0K5PALDsaw/getMe"), "/bot12345:AAHd.../getMe");
  for (const auto* path :
       {"/models/gemini-2.5-flash-preview-05-20:streamGenerateContent", "/models/Meta-Llama-3-70B-Instruct-Turbo",
        "/orders/12345678901234567890123", "/q7zk2lw9xv4tb8nc1rm", ""})
    EXPECT_EQ(without_secrets(path), path);
}

}  // namespace
}  // namespace backstop::test
