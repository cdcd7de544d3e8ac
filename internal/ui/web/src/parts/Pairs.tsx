import { Fragment, type ReactNode } from "react";

export function Pairs({ pairs, code }: { pairs: [name: string, value: ReactNode][]; code?: boolean }) {
  return (
    <dl className={code ? "pairs code" : "pairs"}>
      {pairs.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
