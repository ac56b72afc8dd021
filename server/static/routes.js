// The sections of the navigation, and the URL fragments of their pages.

export class ModuleLoadError extends Error {
  isTransient = true;
}

/** Return a render function that imports its module on first use, so that a page loads only its own code. */
const importLazily = (path, exportName) => async (...parameters) => {
  const module = await import(path).catch((cause) => {
    throw new ModuleLoadError("The page could not be loaded.", { cause });
  });
  return module[exportName](...parameters);
};

// A route is a regular expression and a render function, which receives the page and the decoded groups.
export const SECTIONS = [
  {
    title: "People",
    role: "operator",
    path: "people",
    routes: [[/^people$/, importLazily("./people.js", "renderPeoplePage")]],
  },
  {
    title: "Fleet",
    role: "operator",
    path: "fleet",
    routes: [
      [/^fleet$/, importLazily("./fleet/overview.js", "renderDriversPage")],
      [/^fleet\/trips$/, importLazily("./fleet/overview.js", "renderTripsPage")],
      [/^fleet\/days$/, importLazily("./fleet/overview.js", "renderDaysPage")],
      [/^fleet\/forecast$/, importLazily("./fleet/forecast.js", "renderRosterPage")],
      [/^fleet\/upload$/, importLazily("./fleet/upload.js", "renderTripUploadPage")],
      [/^day\/(\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01]))$/, importLazily("./fleet/overview.js", "renderDayPage")],
      [/^driver\/(.+)$/, importLazily("./fleet/driver.js", "renderDriverPage")],
      [/^trip\/(\d{1,9})$/, importLazily("./fleet/trip.js", "renderTripPage")],
    ],
  },
  {
    title: "Live",
    role: "operator",
    path: "live",
    routes: [[/^live$/, importLazily("./fleet/live.js", "renderLivePage")]],
  },
  {
    title: "Policy",
    role: "operator",
    path: "policy",
    routes: [[/^policy$/, importLazily("./fleet/policy.js", "renderPolicyPage")]],
  },
  {
    title: "Worklist",
    role: "clinician",
    path: "worklist",
    routes: [
      [/^worklist$/, importLazily("./medical/worklist.js", "renderWorklistPage")],
      [/^case\/([0-9a-f]{16})$/, importLazily("./medical/case.js", "renderCasePage")],
    ],
  },
  {
    title: "Tokens",
    role: "admin",
    path: "tokens",
    routes: [[/^tokens$/, importLazily("./admin/tokens.js", "renderTokensPage")]],
  },
  {
    title: "Webhooks",
    role: "admin",
    path: "webhooks",
    routes: [[/^webhooks$/, importLazily("./admin/webhooks.js", "renderWebhooksPage")]],
  },
  {
    title: "Retention",
    role: "admin",
    path: "retention",
    routes: [[/^retention$/, importLazily("./admin/retention.js", "renderRetentionPage")]],
  },
  {
    title: "Audit log",
    role: "admin",
    path: "audit",
    routes: [[/^audit$/, importLazily("./admin/audit.js", "renderAuditPage")]],
  },
];

/** Return `{ section, render, parameters }` for a URL fragment, or null if it is unknown or malformed. */
export function matchRoute(fragment) {
  for (const section of SECTIONS) {
    for (const [pattern, render] of section.routes) {
      const match = pattern.exec(fragment);
      if (!match) continue;
      try {
        return { section, render, parameters: match.slice(1).map((group = "") => decodeURIComponent(group)) };
      } catch {
        return null;
      }
    }
  }
  return null;
}
