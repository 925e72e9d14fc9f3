publicUrl: https://gateway.invalid/
port: 8080
limits: { nesting: 50, turnMs: 60000 }
auth: { type: jwt, issuer: "https://issuer.invalid", audience: gateway }
upstreams:
  first: &first
    url: http://127.0.0.1:9/
    credential: { type: bearer, token: "${TOKEN}" }
    headers: { x-team: "${TEAM:-none}" }
    card: { name: First }
  second:
    <<: *first
    a2aVersion: 0.3
    extensions: [urn:a]
