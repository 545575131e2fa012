/** The build puts this before every other module, since some use these as they load. */

if (typeof FinalizationRegistry !== 'function') {
  throw new Error(
    'caudao needs FinalizationRegistry. On Cloudflare, set compatibility_date to 2025-05-05 ' +
      'or later, or add the flag enable_weak_ref.',
  )
}
