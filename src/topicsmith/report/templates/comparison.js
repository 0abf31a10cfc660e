views.set("comparison", async (part, _, charts) => {
  await plotlyLoaded;
  for (const [outcome, { data, layout }] of Object.entries(charts)) draw(part(outcome), data, layout);
});
