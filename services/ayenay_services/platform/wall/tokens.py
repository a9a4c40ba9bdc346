"""Credentials that are known by their own shape. None holds a character that JSON must escape."""

from ayenay.wire.gateway import TOKEN_PREFIX

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_BASE64 = "[A-Za-z0-9+/]"
_HEX = "[0-9a-f]"

TOKENS = {
    # Model vendors.
    "anthropic_key": rf"sk-ant-[a-z]+\d\d-{_URLSAFE}{{20,}}",
    "openai_key": rf"sk-(?:proj|svcacct|admin|None)-{_URLSAFE}{{20,}}",
    "openrouter_key": rf"sk-or-v\d-{_ALNUM}{{32,}}",
    "model_key": rf"sk-{_ALNUM}{{20,}}|sk-ant-{_URLSAFE}{{24,}}",
    "google_key": rf"AIza{_URLSAFE}{{30,}}|(?:GOCSPX-|ya29\.|AQ\.Ab){_URLSAFE}{{24,}}",
    "bedrock_key": rf"(?:ABSKQmVk|bedrock-api-key-){_BASE64}{{32,}}=*",
    "groq_key": rf"gsk_{_ALNUM}{{40,}}",
    "xai_key": rf"xai-{_ALNUM}{{40,}}",
    "perplexity_key": rf"pplx-{_ALNUM}{{40,}}",
    "cerebras_key": rf"csk-{_ALNUM}{{40,}}",
    "together_key": rf"tgp_v1_{_URLSAFE}{{40,}}",
    "nvidia_key": rf"nvapi-{_URLSAFE}{{40,}}",
    "huggingface_token": rf"hf_{_ALNUM}{{30,}}",
    "replicate_token": rf"r8_{_ALNUM}{{36,}}",
    "langsmith_key": rf"lsv2_(?:pt|sk)_{_HEX}{{32}}_{_HEX}+",
    # Clouds and infrastructure.
    "aws_key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "digitalocean_token": rf"do[opr]_v1_{_HEX}{{64}}",
    "databricks_token": rf"dapi{_HEX}{{32}}",
    "vault_token": rf"hv[sbr]\.{_URLSAFE}{{24,}}",
    "tailscale_key": rf"tskey-[a-z]+-{_ALNUM}+-{_ALNUM}{{16,}}",
    "grafana_token": rf"glsa_{_ALNUM}{{32}}_{_HEX}{{8}}|glc_{_BASE64}{{32,}}=*",
    "doppler_token": rf"dp\.(?:pt|st|sa|ct)\.(?:[a-z_]+\.)?{_ALNUM}{{40,}}",
    "supabase_key": rf"sbp_{_HEX}{{40}}|sb_secret_{_URLSAFE}{{24,}}",
    "ayenay_token": rf"{TOKEN_PREFIX}{_HEX}{{64}}",
    "nats_seed": r"S[OAUNCX][A-Z2-7]{56}\b",
    "age_key": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    # Forges and registries.
    "github_token": rf"gh[pousr]_{_ALNUM}{{30,}}|github_pat_\w{{40,}}",
    "gitlab_token": rf"gl(?:pat|dt|rt|ptt|cbt|oas|agent)-{_URLSAFE}{{20,}}(?:\.\d\d\.{_ALNUM}+)?",
    "atlassian_token": rf"AT[AC]TT3{_URLSAFE}{{40,}}(?:=[0-9A-F]{{8}})?",
    "npm_token": rf"npm_{_ALNUM}{{36,}}",
    "pypi_token": rf"pypi-AgE{_URLSAFE}{{40,}}",
    "docker_token": rf"dckr_[po]at_{_URLSAFE}{{24,}}",
    # Messaging, payment and the rest.
    "slack_token": r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{16,}",
    "telegram_token": rf"(?:bot)?\d{{8,10}}:AA{_URLSAFE}{{32,}}",
    "discord_token": rf"[MNO][DTjz]{_ALNUM}{{22,24}}\.{_URLSAFE}{{6}}\.{_URLSAFE}{{27,}}",
    "stripe_key": rf"[sr]k_(?:live|test)_{_ALNUM}{{16,}}|whsec_{_ALNUM}{{24,}}",
    "sendgrid_key": rf"SG\.{_URLSAFE}{{20,}}\.{_URLSAFE}{{32,}}",
    "shopify_token": rf"shp(?:at|ca|pa|ss)_{_HEX}{{32}}",
    "linear_key": rf"lin_api_{_ALNUM}{{40}}",
    "jwt": rf"eyJ{_URLSAFE}{{8,}}\.eyJ{_URLSAFE}{{4,}}\.{_URLSAFE}{{8,}}",
}

# Only the last part is the secret. What comes before it says where a message would go.
WEBHOOKS = (
    rf"hooks\.slack\.com/(?:services|workflows|triggers)/(?:[A-Z0-9]+/)+({_ALNUM}{{16,}})",
    rf"discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/({_URLSAFE}{{24,}})",
    rf"discord://\d+/({_URLSAFE}{{24,}})",
    rf"slack://T[A-Z0-9]+/B[A-Z0-9]+/({_ALNUM}{{16,}})",
    rf"/IncomingWebhook/({_ALNUM}{{32}})",
    rf"hooks\.zapier\.com/hooks/catch/\d+/({_ALNUM}{{5,}})",
)
