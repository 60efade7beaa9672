/** Maps the label of each vendor's token type to the source of a regex that matches it. */
const VENDOR_TOKEN_FORMATS: Record<string, string> = {
  'a GitHub token': 'gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\\w{50,}',
  'a GitLab token': 'gl(?:pat|rt|dt)-[\\w-]{20,}',
  'an npm token': 'npm_[A-Za-z0-9]{36}',
  'a PyPI token': 'pypi-AgE[\\w-]{50,}',
  'an AWS access key': '(?:AKIA|ASIA)[A-Z0-9]{16}\\b',
  'a Google key': 'AIza[\\w-]{35}|GOCSPX-[\\w-]{28}|ya29\\.[\\w-]{50,}',
  'a Stripe key': '[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9]{32,}',
  'an Anthropic key': 'sk-ant-[\\w-]{32,}',
  'an OpenAI key': 'sk-(?:proj|svcacct|admin|or-v1)-[\\w-]{32,}|sk-[A-Za-z0-9]{32,}',
  'a Slack token': 'xox[abeprs]-[\\w-]{20,}|xapp-\\d-[\\w-]{20,}|hooks\\.slack\\.com/services/T\\w+/B\\w+/\\w{20,}',
  'a Discord webhook': 'discord(?:app)?\\.com/api/webhooks/\\d+/[\\w-]{50,}',
  'a Telegram bot token': '\\d{8,10}:AA[\\w-]{33}',
  'a SendGrid key': 'SG\\.[\\w-]{20,}\\.[\\w-]{40,}',
  'a Twilio key': 'SK[0-9a-f]{32}\\b',
  'a Hugging Face token': 'hf_[A-Za-z0-9]{30,}',
  // This short prefix also occurs in base64 data, so the pattern requires the exact length.
  'a Replicate token': 'r8_[\\w-]{37}(?![\\w-])',
  'a DigitalOcean token': 'do[opr]_v1_[0-9a-f]{64}',
  'a Supabase key': 'sbp_[0-9a-f]{40}|sb_secret_[\\w-]{20,}',
  'a Shopify token': 'shp(?:at|ss|ca|pa)_[0-9a-fA-F]{32}',
  'an age key': 'AGE-SECRET-KEY-1[A-Z0-9]{58}',
  'a signed token': 'eyJ[\\w-]{10,}\\.eyJ[\\w-]{10,}\\.[\\w-]{40,}',
  'a vendor token':
    '(?:gsk_|xai-|pplx-|lin_api_|ntn_|dckr_pat_|pscale_tkn_|pscale_pw_|sntry[su]_|hvs\\.|dp\\.pt\\.|tskey-|rubygems_|PMAK-|glsa_|sq0csp-|xkeysib-|phx_|nfp_|figd_|sk\\.eyJ)[\\w.-]{27,}|re_\\w{8}_\\w{24}\\b|(?:dapi|key-)[0-9a-f]{32}\\b|[0-9a-f]{32}-us\\d\\d?\\b|[MNO][\\w-]{23,25}\\.[\\w-]{6}\\.[\\w-]{27,38}\\b',
};

export const VENDOR_TOKEN_PATTERN = new RegExp(`\\b(?:${Object.values(VENDOR_TOKEN_FORMATS).join('|')})`, 'g');

/** Returns the label of the first vendor format that `token` matches, such as "a GitHub token". */
export function getTokenLabel(token: string): string {
  for (const [label, format] of Object.entries(VENDOR_TOKEN_FORMATS)) {
    if (new RegExp(`^(?:${format})`).test(token)) return label;
  }
  return 'a token';
}

/** Captures the user, password and host of a URL. */
export const URL_PASSWORD_PATTERN = /:\/\/([^\s:@/'"]{0,80}):([^\s@/'"]{1,200})@([\w.-]*)/g;

/** Matches the password in a Go MySQL DSN, such as `app:PASSWORD@tcp(db:3306)/shop`. */
export const DSN_PASSWORD_PATTERN = /(?<=\w:)[^\s:@'"]{8,200}(?=@(?:tcp|unix)\()/g;

export const SECRET_KEYWORDS = 'secret|token|passw(?:or)?d|passphrase|pwd|_pass\\b|credential|key';

/** Matches an unnamed credential (group 2) by its prefix (group 1) in a header, a connection string or a signed URL. */
export const PREFIXED_CREDENTIAL_PATTERN =
  /\b((?:Bearer|Basic|Token) |ENV \w+(?:KEY|SECRET|TOKEN|PASSWORD) +|curl (?:-\w+ )*-u \w+:|[?&](?:sig|api_?[kK]ey|access_token|client_secret)=|(?:Account|SharedAccess)Key=|(?<=[;?&] ?)(?:[Pp]assword|Pwd)=|auth": ?"|_auth=|client-key-data: |Private-Lines: \d+\s+)([\w+/=.%!@#*~-]{10,})/g;
