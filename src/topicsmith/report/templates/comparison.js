views.set("comparison", (part, _, charts) => {
  for (const [outcome, { data, layout }] of Object.entries(charts)) draw(part(outcome), data, layout);
});
